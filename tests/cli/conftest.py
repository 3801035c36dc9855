import pytest


@pytest.fixture(autouse=True)
def _clean_up(delete_new_datasets):
    pass
