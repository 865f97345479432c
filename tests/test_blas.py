import numpy  # noqa: F401 - loads a BLAS
from threadpoolctl import ThreadpoolController

from workbench.blas import one_blas_thread


def test_overlapping_fits_keep_one_thread_and_then_restore_the_users_setting():
    blas = ThreadpoolController().select(user_api="blas")

    def threads():
        return {library["num_threads"] for library in blas.info()}

    with blas.limit(limits=2):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() <= {1}
        assert threads() == before
