import pytest

from gss_assets_tests.support.previews import FROM_SHOP, Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def shop(project):
    """Three datasets in a row, deployed and loaded."""
    project.set("orders", source=FROM_SHOP)
    project.set("large", sql="SELECT id, country, amount FROM t.orders WHERE amount >= 50")
    project.set("revenue", sql="SELECT country, sum(amount) AS revenue FROM t.large GROUP BY 1")
    project.deploy()
    return project
