# Short names for the array types that kernels take. Every array is C-contiguous.
#
# A name gives the kind of number (F for float, I for signed and U for unsigned integer) and its bits. A trailing x2 or
# x3 is the number of axes, where that is more than one. So F32x2 is a matrix of float32.

# Arrays that a kernel only reads. Their names begin with In, and they accept NumPy's read-only arrays.
ctypedef const double[::1] InF64
ctypedef const double[:, ::1] InF64x2
ctypedef const float[::1] InF32
ctypedef const float[:, ::1] InF32x2
ctypedef const short[:, ::1] InI16x2
ctypedef const int[::1] InI32
ctypedef const int[:, ::1] InI32x2
ctypedef const long long[::1] InI64
ctypedef const unsigned short[::1] InU16
ctypedef const unsigned int[::1] InU32
ctypedef const unsigned int[:, ::1] InU32x2
ctypedef const unsigned char[::1] InU8
ctypedef const unsigned char[:, ::1] InU8x2

# Arrays that a kernel may write.
ctypedef double[::1] F64
ctypedef double[:, ::1] F64x2
ctypedef float[::1] F32
ctypedef float[:, ::1] F32x2
ctypedef float[:, :, ::1] F32x3
ctypedef int[::1] I32
ctypedef int[:, ::1] I32x2
ctypedef int[:, :, ::1] I32x3
ctypedef unsigned short[::1] U16
ctypedef unsigned short[:, ::1] U16x2
ctypedef unsigned short[:, :, ::1] U16x3
ctypedef unsigned int[::1] U32
ctypedef unsigned int[:, ::1] U32x2
ctypedef unsigned char[::1] U8
ctypedef unsigned char[:, ::1] U8x2
ctypedef unsigned long long[::1] U64

ctypedef Py_ssize_t Size  # a length or an index
ctypedef unsigned int Pixel  # RGBA packed into 32 bits: red in the low byte, alpha in the high one

# Points stay in the precision that they came in. A function that takes a fused type is compiled once for each.
# `Rows` is an (n_samples, n_features) array of points.
ctypedef fused Rows:
    InF32x2
    InF64x2

# `Row` is a pointer to one point, or to the first of many.
ctypedef const float* InF32Row
ctypedef const double* InF64Row
ctypedef fused Row:
    InF32Row
    InF64Row
