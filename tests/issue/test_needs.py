import pytest

from tests.support.reports import DEMO, best, fence, reading
from triagebot.model import replace


def test_dependencies_are_the_allowed_imports_at_the_reporters_versions():
    code = "import torch, einops, scipy.linalg\nfrom PIL import Image\nprint(np.ones(1))"
    versions = "numpy-base 9.9.9\n[pip3] numpy==2.1.0\npandas==2.2.0\nPillow 10.4.0\neinops==0.8.1evil"
    assert best(f"{fence(code)}\n{versions}").dependencies == (
        "einops",
        "numpy==2.1.0",
        "pillow==10.4.0",
        "scipy",
    )


def test_a_part_of_the_project_may_need_a_package():
    profile = replace(DEMO, packages={"demo.plots": "matplotlib", "olddemo": "demo"})
    assert best(fence("import olddemo\ndemo.plots.line()"), profile=profile).dependencies == ("matplotlib",)


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import torch, leftpad\nleftpad.pad(torch.ones(1))", "leftpad"),
        ("from transformers import AutoModel\nAutoModel.from_pretrained('x')", "download (from_pretrained)"),
        ("import torchvision\ntorchvision.models.resnet18(weights='DEFAULT')", "download"),
    ],
)
def test_an_obstacle_is_named_and_the_script_is_kept(code, named):
    found = reading(fence(code))
    assert not found.runnable
    assert named in found.reason
    assert found.candidates[-1].script == code + "\n"
    assert "leftpad" not in found.candidates[0].dependencies


def test_an_optional_import_or_a_comment_is_no_obstacle():
    code = "try:\n    import leftpad\nexcept ImportError:\n    pass\ntorch.ones(1)  # from_pretrained('x')"
    assert reading(fence(code)).runnable
