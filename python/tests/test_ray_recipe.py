"""The commands and the program for Ray in docs/running.md, with both nodes on this machine."""

import os
import re
import sysconfig

import onnxsplit
from support import ROOT, SAMPLE, run

PAGE = (ROOT / "docs/running.md").read_text().partition("## Ray")[2]


def test_the_recipe_generates_the_tokens_of_a_local_pipeline(tmp_path):
    user = {"HOME": str(tmp_path), "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    commands = re.findall(r"^ray .*", PAGE, re.M)
    assert len(commands) == 3
    onnxsplit.split(SAMPLE, "shards", num_splits=2)

    program = re.search(r"```py\n(.*?)```", PAGE, re.S)[1]
    local = re.sub(r"with RayPipeline.*", 'import onnxsplit\nfor pipeline in [onnxsplit.Pipeline("shards")]:', program)
    try:
        for command in commands:
            run("bash", "-c", command.replace("FIRST_MACHINE", "127.0.0.1") + "\n", **user)
        on_ray = run("python", "-c", program, **user).stdout.splitlines()[-3:]
    finally:
        run("ray", "stop", "--force", check=False, **user)  # it sees only the processes of tools/isolated
    assert on_ray == run("python", "-c", local.replace('ray.init("auto")', ""), **user).stdout.splitlines()[-3:]
