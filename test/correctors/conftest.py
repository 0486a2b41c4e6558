import pytest
from support.lookup import OwnLookup, record_for

from vt_bridge_ros.data.datasets.replaying import build_residuals


@pytest.fixture(scope="session")
def folder(episodes, profile, tmp_path_factory):
    """A residual dataset of the first seven demonstrations."""
    out = tmp_path_factory.mktemp("residuals")
    build_residuals(
        [each.path for each in episodes[:7]], profile, lambda: OwnLookup(episodes, profile), record_for(profile), out
    )
    return out
