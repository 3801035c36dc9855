import pytest


@pytest.fixture(scope="package")
def served():
    from support.browser import served_app

    with served_app() as session_and_browser:
        yield session_and_browser


@pytest.fixture
def app(served, request, tmp_path):
    from support.browser import App

    app = App(*served)
    yield app
    app.page.screenshot(path=tmp_path / "last.png")
    app.context.close()
    assert app.errors == []
