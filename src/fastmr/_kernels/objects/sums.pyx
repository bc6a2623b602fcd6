"""Adds up numbers exactly, so that a sum does not depend on how its values were grouped.

Each type of number has a subtotal that loses nothing. They are put together, and rounded if they
hold a float, only for the result.
"""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport fabs, isfinite

from ..core.base cimport i64
from ..core.memory cimport Buffer, reserve
from .keys cimport plain

import sys
from functools import cache
from math import fsum
from numbers import Number

cdef enum:
    MAX_DECIMAL_EXPONENT = 999_999  # as in Decimal's default context
    MIN_DECIMAL_DIGITS = 28  # likewise

cdef double HUGE = 2.0 ** 900  # smaller floats cannot overflow, however many there are
cdef i64 MAX_EXACT = <i64>1 << 53  # a float holds every integer up to this
cdef object LARGEST = int(sys.float_info.max)


cdef inline bint is_a(object value, str module, str name) except -1:
    """Test for a class without importing its module, since a value of it would have done that."""
    found = sys.modules.get(module)
    return found is not None and isinstance(value, getattr(found, name))


cdef inline bint fits_float(object integer) except -1:
    cdef int overflow
    cdef i64 number = PyLong_AsLongLongAndOverflow(integer, &overflow)
    return not overflow and -MAX_EXACT <= number <= MAX_EXACT


cdef object as_addend(object value):
    """Return a value as a number that can be added up, or raise."""
    value = plain(value)
    if not isinstance(value, Number):
        raise TypeError(f"only numbers can be added up, not {value!r:.80}")
    if is_a(value, "decimal", "Decimal") and abs(value.adjusted()) > MAX_DECIMAL_EXPONENT:
        raise OverflowError(f"{value!r:.80} has too many places to be added up exactly")
    return value


@cache
def decimal_context(n_digits=None):
    """Return a context of our own, as the caller's and a worker's may differ. None is exact."""
    import decimal

    return decimal.Context(
        prec=n_digits or decimal.MAX_PREC, rounding=decimal.ROUND_HALF_EVEN,
        Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[decimal.InvalidOperation],
    )


class IntegerSum(int):
    """A sum of large integers. `rounding` is what making a float of each would have added."""

    def __new__(cls, total, rounding=0):
        self = int.__new__(cls, total)
        self.rounding = rounding
        return self


@cython.final
cdef class FloatSum:
    """Adds up floats with no rounding and no overflow."""

    cdef Buffer partials  # doubles that share no bits, smallest first: the sum of those below HUGE
    cdef object huge  # the sum of the others, which are all whole
    cdef dict not_finite  # by their text, so that each is kept once

    def __cinit__(self):
        self.partials, self.huge, self.not_finite = Buffer.__new__(Buffer), 0, {}

    cdef int add(self, object value) except -1:
        cdef double number = value
        if fabs(number) < HUGE:
            self.add_to_partials(number)
        elif isfinite(number):
            self.huge += int(value)
        else:
            self.not_finite[repr(number)] = number
        return 0

    cdef inline int add_to_partials(self, double number) except -1:
        """Add each partial to the number, and keep what rounding took off: Shewchuk's method."""
        reserve(self.partials, sizeof(double))
        cdef double* partials = <double*>self.partials.data
        cdef double total, share, lost
        cdef size_t i, n = 0
        for i in range(self.partials.size // sizeof(double)):
            total = number + partials[i]
            share = total - number
            lost = (number - (total - share)) + (partials[i] - share)
            partials[n], number = lost, total
            n += lost != 0
        partials[n] = number
        self.partials.size = (n + 1) * sizeof(double)
        return 0

    cdef list ordinary(self):
        cdef const double* partials = <const double*>self.partials.data
        return [partials[i] for i in range(self.partials.size // sizeof(double))]

    def parts(self):
        """Yield at least one float. Together they have this sum."""
        rest = self.huge
        while rest:
            part = <object>float(max(-LARGEST, min(rest, LARGEST)))
            rest -= int(part)
            yield part
        yield from self.not_finite.values()
        yield from self.ordinary() or [0.0]

    cdef object result(self, object addend, object divisor):
        """Add an integer or a Fraction, round once, and divide."""
        if self.not_finite:
            return fsum(self.not_finite.values())
        if not self.huge and isinstance(addend, int) and fits_float(addend):
            self.add_to_partials(addend)
            return (fsum(self.ordinary()) + 0.0) / divisor
        from fractions import Fraction

        total = sum(map(Fraction, self.ordinary()), self.huge + addend)
        if abs(total / divisor) > LARGEST:
            raise OverflowError("the sum is too large for a float")
        return float(total) / divisor if abs(total) <= LARGEST else float(total / divisor)


@cython.final
cdef class Sum:
    """Adds up numbers of Python's own types. A subtotal is None until it has a value."""

    cdef object integers
    cdef object rounding  # as in IntegerSum, since `math.fsum` makes a float of each integer
    cdef FloatSum real
    cdef FloatSum imaginary
    cdef object fractions
    cdef object decimals
    cdef dict not_finite_decimals

    def __cinit__(self):
        self.integers = self.rounding = 0

    cdef bint add(self, object value) except -1:
        """Add a number, unless its type is one whose arithmetic is unknown. Say which."""
        if isinstance(value, float):
            if self.real is None:
                self.real = FloatSum()
            self.real.add(value)
        elif isinstance(value, int):
            self.integers += value
            if type(value) is not int and isinstance(value, IntegerSum):
                self.rounding += value.rounding
            elif not fits_float(value) and abs(value) <= LARGEST:
                self.rounding += int(<object>float(value)) - value
        elif isinstance(value, complex):
            if self.imaginary is None:
                self.imaginary = FloatSum()
            self.imaginary.add(value.imag)
            self.add(value.real)
        elif is_a(value, "decimal", "Decimal"):
            if self.decimals is None:
                self.decimals, self.not_finite_decimals = decimal_context().create_decimal(0), {}
            if value.is_finite():
                self.decimals = decimal_context().add(self.decimals, value)
            else:
                self.not_finite_decimals[str(value)] = value
        elif is_a(value, "fractions", "Fraction"):
            self.fractions = value + (self.fractions or 0)
        else:
            return False
        return True

    def parts(self):
        """Yield a few numbers that stand for all that were added."""
        if self.rounding or not fits_float(self.integers):
            yield IntegerSum(self.integers, self.rounding)
        elif self.integers or self.real is None:
            yield self.integers
        if self.real is not None:
            yield from self.real.parts()
        if self.imaginary is not None:
            for part in self.imaginary.parts():
                yield complex(0, part)
        if self.fractions is not None:
            yield self.fractions
        if self.decimals is not None:
            yield self.decimals
            yield from self.not_finite_decimals.values()

    cdef object result(self, object count):
        """Return the sum or, unless `count` is None, the mean."""
        total = self.integers if self.fractions is None else self.integers + self.fractions
        if self.decimals is not None:
            if self.fractions is not None:
                raise TypeError("a Decimal cannot be added to a Fraction")
            total = decimal_context().add(self.decimals, total)
            for _, value in sorted(self.not_finite_decimals.items()):
                total = decimal_context().add(total, value)
        if self.real is not None:
            return self.rounded(total, count or 1)
        if count is None:
            return total
        if self.decimals is None:
            return total / count
        return decimal_context(max(len(total.as_tuple().digits), MIN_DECIMAL_DIGITS)).divide(
            total, count
        )

    cdef object rounded(self, object exact, object divisor):
        """Return the float or the complex number that results if the other types sum to `exact`."""
        if self.not_finite_decimals:
            self.real.add(float(exact))
            exact = 0
        elif self.decimals is not None:
            from fractions import Fraction

            exact = Fraction(exact)
        real = self.real.result(exact + self.rounding, divisor)
        return real if self.imaginary is None else complex(real, self.imaginary.result(0, divisor))


def combine_sum(key, values):
    """Yield fewer numbers with the same sum. Those of other types are passed on, in order."""
    cdef Sum total = Sum.__new__(Sum)
    for value in values:
        if not total.add(value):
            yield key, value
    for value in total.parts():
        yield key, value


cdef object add_up(object values, object count):
    cdef Sum total = Sum.__new__(Sum)
    others = None
    for value in values:
        if not total.add(value):
            others = value if others is None else others + value
    if others is None:
        return total.result(count)
    others += total.result(None)
    return others if count is None else others / count


def reduce_sum(values, count):
    return add_up(values, None)


def reduce_mean(values, count):
    return add_up(values, count)
