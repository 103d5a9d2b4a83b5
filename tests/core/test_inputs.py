"""Other libraries' tensors, text files, and which errors are a file's fault."""

import images
import jax.numpy as jnp
import numpy as np
import pytest

import hdrjax
from hdrjax.files.disk import blaming
from hdrjax.files.spreadsheets import read_lines


class Tensor:
    """Speaks DLPack and nothing else."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_dlpack_tensors_are_taken():
    photo, scene = images.photo(), images.scene()
    planar = np.moveaxis(np.moveaxis(photo, -1, 0).copy(), 0, -1)
    np.testing.assert_array_equal(hdrjax.reconstruct(Tensor(planar)), hdrjax.reconstruct(photo))
    expected = hdrjax.tone_map(scene, "reinhard")
    np.testing.assert_array_equal(hdrjax.tone_map(Tensor(scene), "reinhard"), expected)
    coarse = Tensor(jnp.asarray(scene, jnp.bfloat16))
    np.testing.assert_allclose(hdrjax.tone_map(coarse, "reinhard"), expected, atol=0.01)


def test_a_bug_keeps_its_own_error_and_a_files_fault_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"^cannot reshape"), blaming("a.png"):
        np.zeros(3).reshape(2)
    with pytest.raises(hdrjax.InputError, match=r"^a\.png: No such file"), blaming("a.png"):
        (tmp_path / "a.png").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_is_utf_8_and_is_never_guessed(tmp_path, encoding):
    path = tmp_path / "a.toml"
    path.write_text("# é\r\nseed = 7\r\n", encoding)
    if encoding.startswith("utf-8"):
        assert hdrjax.read_config(path).seed == 7
    else:
        with pytest.raises(hdrjax.InputError, match="save it as UTF-8"):
            hdrjax.read_config(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "name",
    ["фото0.tif", "写真.tif", "é.tif", "صورة.tif", "<meta charset=koi8-r>é"],  # noqa: RUF001
)
def test_a_spreadsheet_of_one_row_names_its_file(tmp_path, name, encoding):
    (tmp_path / "a.csv").write_text(f"file,x,y,width,height\n{name},1,2,3,4\n", encoding)
    assert read_lines(tmp_path / "a.csv", ["file"])[0].cells["file"] == name
