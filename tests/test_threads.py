from threadpoolctl import threadpool_info, threadpool_limits

from shapekin.threads import serial_blas


def numpys_threads():
    (blas,) = (each for each in threadpool_info() if "numpy.libs" in each["filepath"])
    return blas["num_threads"]


def test_the_callers_own_limit_comes_back_after_the_last_call():
    with threadpool_limits(2, "blas"):
        with serial_blas:
            with serial_blas:
                assert numpys_threads() == 1
            assert numpys_threads() == 1
        assert numpys_threads() == 2
