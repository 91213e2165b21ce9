# The C types of netlocs.py. Nothing here is a pointer, so Cython can check every subscript.

cimport cython

ctypedef unsigned long long u64
ctypedef Py_ssize_t index

cdef u64 _BASIS, _PRIME, _LOW, _EACH_BYTE
cdef bytes _IS_IN_NAME, _IS_IN_PATH, _FOLDED
cdef index _MAX_URL, _MAX_NAME, _ROWS, _PROBES
cdef int _TREES, _HOST, _FILED_DOMAIN, _FILED, _DROPS, _DISALLOWED, _UNSURE

cdef u64 _mixed(u64 state) noexcept

@cython.locals(state=u64)
cdef u64 _hash(bytes data, index start, index end) except? 0

cdef u64 _tag(u64 digest) noexcept

cdef index _line_end(bytes data, index start) except -1

cdef index _neighbour(index slot, u64 digest) noexcept

cpdef bytes tree_name(bytes site_and_path)

cdef index _host_start(bytes data, index start, index stop) except -1

@cython.locals(end=index, label=index)
cdef index _host_end(bytes data, index start, index stop) except -1

cdef index _path_end(bytes data, index start, index stop) except -1

@cython.locals(
    table=Table, tags="unsigned char[::1]", offsets="unsigned int[::1]",
    start=index, end=index, slot=index, digest=u64,
)
cpdef tuple build_table(bytes names, index count)


@cython.final
cdef class Table:
    cdef const unsigned char[::1] _names
    cdef const unsigned char[::1] _tags
    cdef const u64[::1] _eights
    cdef const unsigned int[::1] _offsets
    cdef Table _trees
    cdef readonly index size

    @cython.locals(state=u64, start=index)
    cpdef list find(self, bytes host)

    @cython.locals(start=index, end=index, slot=index, known=index, kept=bytearray)
    cpdef bytes without_known(self, bytes lines)

    @cython.locals(name=bytes, state=u64, digest=u64, start=index)
    cdef bint _is_in_a_tree(self, bytes site_and_path) except -1

    cdef inline index _first_slot(self, u64 digest) noexcept

    @cython.locals(slot=index, others=u64, _=index)
    cdef inline bint _may_have(self, u64 digest) except -1

    @cython.locals(place=index, hits=index, slot=index, digest=u64, _=index)
    cdef _mark(self, const u64[::1] probes, index count, bytearray doubts, u64[::1] read)

    @cython.locals(kinds=int, slot=index, tag=u64, offset=index, before=int, _=index)
    cdef int _kinds(self, bytes data, index start, index end, u64 digest, list found) except -1

    @cython.locals(slot=index, tag=u64, offset=index, _=index)
    cdef index _slot_of(self, bytes data, index start, index end, u64 digest) except -1

    cdef int _before(self, index offset, bytes data, index start, index end) except -1

    @cython.locals(names=bytes, slot=index, start=index, end=index, digest=u64)
    cpdef sift(self, unsigned short[::1] sieve, int bit)


@cython.final
cdef class Lookup:
    cdef list _numbers, _tables
    cdef const long long[::1] _effects
    cdef const unsigned short[::1] _sieve
    cdef index _unsieved
    cdef int _unlisted, _in_scope
    cdef long long _scopes

    @cython.locals(data=bytes)
    cpdef int answer(self, object url) except -1

    @cython.locals(
        answers=bytearray, probes="unsigned long long[::1]", read="unsigned long long[::1]",
        row=index, start=index, stop=index,
    )
    cpdef bytearray answers(self, bytes data, const long long[::1] offsets)

    cpdef list tables_with(self, bytes host)

    @cython.locals(
        count=index, row=index, first=index, start=index, end=index, stop=index, state=u64,
        number=index, place=index, table=Table,
    )
    cdef _screen(
        self, bytes data, const long long[::1] offsets, index first_row, bytearray doubts,
        u64[::1] probes, u64[::1] read,
    )

    @cython.locals(slot=index)
    cdef inline int _sifted(self, u64 digest) except -1

    @cython.locals(first=index, end=index)
    cdef int _answer(self, bytes data, index start, index stop) except -1

    @cython.locals(
        is_unsure=bint, scopes="long long", effect="long long", state=u64,
        digest=u64, start=index, number=index, bits=int, kinds=int, table=Table, path_end=index,
    )
    cdef int _look_up(self, bytes data, index first, index end, index stop, list found) except -1
