import pytest
import runs

import hdrjax


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    return runs.write_pairs(tmp_path_factory.mktemp("pairs"))


@pytest.fixture(scope="session")
def finished(pairs, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "finished"
    hdrjax.train(runs.tiny(), pairs, out)
    return out
