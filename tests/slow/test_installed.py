"""An installed copy, used outside the checkout. `.ci/slow` names it."""

import json
import os
import subprocess

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("SIMPLAX_INSTALLED" not in os.environ, reason="run .ci/slow installs"),
]


def test_sdiss_small_reaches_its_score_with_no_network(data, tmp_path):
    def simplax(*arguments):
        closed = dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:9")
        command = [os.environ["SIMPLAX_INSTALLED"], *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | closed, capture_output=True, check=True
        ).stdout

    asset = data / "benchmarks/asset"
    simplax("simplify", "--model", "sdiss-small", asset / "source", "--output", "out")
    scored = simplax(
        "evaluate",
        "--source",
        asset / "source",
        "--references",
        *asset.glob("reference.*"),
        "--hypothesis",
        "out",
        "--json",
    )
    assert json.loads(scored)[0]["sari"] >= 32
