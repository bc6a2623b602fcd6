"""Merges a range of keys from several sorted runs, by a tournament among their next keys.

Each key plays by a code that says where and how it differs from the key that last beat it. Keys
that meet were beaten by the same one, so their codes nearly always settle a match, however long
a start they share. This is offset-value coding.

Between calls to `next_group`, these hold:

- Each run has one player, which stands for its current record. `tree[0]` is the winner: the least
  key, and of equal keys that of the earliest run. Each other node has the loser of its match.
- A loser's code is relative to the key that beat it. So on the path from the winner's run to the
  root, every code is relative to the winner, and so is that of the run's next key. Only that path
  is played again when the winner moves on.
- Of two codes relative to one key, the lower belongs to the lower key, and the loser's code stays
  right relative to the winner. Equal codes settle nothing: `break_tie` then reads both keys, and
  gives the loser a new code.
- A winner whose code is SAME has the key of the winner before it, so it belongs to that group. A
  run that has ended plays as ENDED, which loses to every key.
"""

from ..core.base cimport byte_swap, bytes_at, load_up_to_8, prefetch, shared_start
from ..core.memory cimport append, reserve, to_bytes
from .run cimport Run, RunWriter, advance, put_key

cdef enum:
    SAME = 0  # the code of an equal key
    COLUMN = 6  # the bytes of a key that its code holds
    N_COLUMNS = 8000  # keys that agree beyond these share the code 1

cdef extern from "stdint.h":
    const u64 ENDED "UINT64_MAX"
    const size_t NOBODY "SIZE_MAX"


cdef inline u64 code_of(Bytes key, size_t n_shared) noexcept nogil:
    """Return the code of a key that shares `n_shared` bytes with one that is not above it."""
    cdef size_t column = n_shared // COLUMN
    if n_shared == key.size or column >= N_COLUMNS:
        return n_shared < key.size
    cdef size_t size = min(key.size - column * COLUMN, <size_t>COLUMN)
    cdef u64 digits = byte_swap(load_up_to_8(key.data + column * COLUMN, size))
    return (N_COLUMNS - column) << 51 | digits >> 13 | size


cdef inline u64 step(Head* head) noexcept nogil:
    """Move on to the run's next record, and return its code."""
    cdef u64 code = head.next_code
    cdef Bytes key = bytes_at(head.next.key.data, head.next.key.size)
    head.record.key, head.record.count = key, head.next.count
    head.record.payload.data, head.record.payload.size = key.data + key.size, head.next.payload.size
    head.next_code = ENDED
    if advance(&head.rest, &head.next):
        prefetch(head.rest.at + 256)
        head.next_code = code_of(head.next.key, shared_start(head.next.key, key))
    return code


cdef inline Player play(const Head* heads, Player player, Player* loser) noexcept nogil:
    """Play one match. Return the winner, and leave the other in `loser`."""
    cdef Player other = loser[0]
    if player.code == other.code and player.code != ENDED:
        return break_tie(heads, player, loser)
    cdef size_t winner = other.run if other.code < player.code else player.run
    loser[0] = Player(max(player.code, other.code), player.run ^ other.run ^ winner)
    return Player(min(player.code, other.code), winner)


cdef inline Player break_tie(const Head* heads, Player player, Player* loser) noexcept nogil:
    """Play a match by the keys themselves. Of equal keys, that of the earlier run wins."""
    cdef size_t early = min(player.run, loser.run), late = max(player.run, loser.run)
    cdef Bytes a = heads[early].record.key, b = heads[late].record.key
    cdef size_t n = shared_start(a, b)
    cdef bint late_wins = (n < a.size) & ((n == b.size) | (b.data[n] < a.data[n]))
    cdef size_t beaten = early if late_wins else late
    loser[0] = Player(code_of(heads[beaten].record.key, n), beaten)
    return Player(player.code, early ^ late ^ beaten)


cdef class Merger:
    """Goes through the keys from `low` up to but without `high`, which is None for no limit."""

    def __init__(self, runs, bytes low=b"", bytes high=None):
        self.runs = list(runs)
        self.memory = Buffer()
        cdef size_t run, node, n = len(self.runs)
        self.n_runs = n
        self.heads = <Head*>reserve(
            self.memory, (n + 1) * (sizeof(Head) + sizeof(Bytes) + sizeof(Player))
        )
        self.payloads = <Bytes*>(self.heads + n)
        self.tree = <Player*>(self.payloads + n)
        for node in range(n + 1):
            self.tree[node] = Player(ENDED, NOBODY)
        cdef Player player
        cdef Head* head
        for run in range(n):
            head, node = &self.heads[run], (n + run) // 2
            head.rest = (<Run?>self.runs[run]).between(low, high)
            player = Player(ENDED, run)
            if advance(&head.rest, &head.next):
                head.next_code = code_of(head.next.key, 0)
                player.code = step(head)
            while node and self.tree[node].run != NOBODY:
                player = play(self.heads, player, &self.tree[node])
                node //= 2
            self.tree[node] = player

    cdef bint next_group(self, Group* group) noexcept nogil:
        cdef Player* tree = self.tree
        cdef Player player = tree[0]
        if player.code == ENDED:
            return False
        cdef Head* head
        cdef Bytes key = self.heads[player.run].record.key
        cdef size_t node, n_payloads = 0
        cdef u64 count = 0
        while True:
            head, node = &self.heads[player.run], (self.n_runs + player.run) // 2
            count += head.record.count
            self.payloads[n_payloads] = head.record.payload
            n_payloads += head.record.payload.size > 0
            player.code = step(head)
            while node:
                player = play(self.heads, player, &tree[node])
                node //= 2
            if player.code != SAME:
                break
        tree[0] = player
        group[0] = Group(key, count, self.payloads, n_payloads)
        self.n_groups += 1
        return True

    def write_to(self, RunWriter out not None, u64 min_count=0):
        """Write one record for each key, with its counts added up and its payloads joined."""
        cdef Group group
        cdef size_t i, size
        with nogil:
            while self.next_group(&group):
                if group.count >= min_count:
                    size = 0
                    for i in range(group.n_payloads):
                        size += group.payloads[i].size
                    put_key(out, group.key, group.count, size)
                    for i in range(group.n_payloads):
                        out.put_payload(group.payloads[i])

    def each_payload(self):
        """Yield a copy of each payload."""
        cdef Group group
        cdef size_t i
        while self.next_group(&group):
            for i in range(group.n_payloads):
                yield to_bytes(group.payloads[i])

    def payloads_in(self, size_t block_size):
        """Yield all the payloads end to end, in blocks that are each valid until the next."""
        cdef Buffer block = Buffer()
        cdef Group group
        cdef Bytes rest
        cdef size_t i, size
        while self.next_group(&group):
            for i in range(group.n_payloads):
                rest = group.payloads[i]
                while rest.size:
                    size = min(rest.size, block_size - block.size)
                    append(block, bytes_at(rest.data, size))
                    rest = bytes_at(rest.data + size, rest.size - size)
                    if block.size == block_size:
                        yield block
                        block.size = 0
        yield block
