"""What each user spent: fastmr run join_job.py USERS ORDERS

USERS has lines of `id,name`, and ORDERS has lines of `id,item,price`.
"""

import fastmr


def mapper(line):
    fields = line.split(",")
    is_user = fastmr.context().source_index == 0
    yield fields[0], fields[1] if is_user else int(fields[2])


def reducer(user_id, values):
    name = next(values)  # values come in input order, and USERS is the first input
    if isinstance(name, str):
        yield (user_id, name), sum(values)
