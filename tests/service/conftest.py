from contextlib import ExitStack

import pytest

from tests.service.running import Service


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Service(*arguments, **options))
