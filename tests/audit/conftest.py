import pytest
from builders import fill_every_table


@pytest.fixture
def filled(store):
    fill_every_table(store)
    return store
