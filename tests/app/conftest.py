import pytest


@pytest.fixture(scope="package")
def served():
    from support.browser import served_app

    with served_app() as session_and_browser:
        yield session_and_browser


@pytest.fixture
def app(served, tmp_path):
    from support.browser import App

    return App(*served)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Close the tab before fixtures delete its dataset, which the App would complain of."""
    app = item.funcargs.get("app")
    try:
        result = yield
    except Exception:
        if app:
            app.page.screenshot(path=item.funcargs["tmp_path"] / "failure.png")
        raise
    finally:
        if app:
            app.close()
    assert not app or app.errors + app.console_errors == []
    return result
