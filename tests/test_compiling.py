import jax
import numpy as np
import pytest

from par_ppl import executables
from par_ppl.compiling import compiled
from par_ppl.kernel import Bag, ffi, log_likelihood

BAG = Bag(np.array([1, 2], np.int32), np.array([0, 1], np.int32), np.array([2, 3], np.float32))
TOPICS = np.array([[0.25, 0.75]], np.float32)


@pytest.fixture
def anew(monkeypatch, tmp_path):
    """Calls a function as a new process would. Checks its result, and tells whether it was traced."""
    real, traced = executables.path_of, []
    monkeypatch.setattr(executables, "path_of", lambda *arguments: tmp_path / real(*arguments).name)

    def call(topics):
        def function(topics):
            traced.append(1)
            return jax.numpy.sin(log_likelihood(np.ones((2, 1), np.float32), topics, BAG))

        traced.clear()
        found = compiled()(function)(topics)
        np.testing.assert_allclose(found, np.sin(BAG.counts * np.log(topics[0, :2])), rtol=1e-4)
        assert jax.typeof(found) == jax.typeof(np.asarray(found))
        return bool(traced)

    return call


def test_a_later_process_traces_nothing_unless_something_has_changed(anew, monkeypatch):
    assert [anew(TOPICS), anew(TOPICS / 2)] == [True, False]
    assert anew(np.tile(TOPICS, 2))
    with jax.enable_x64():
        assert anew(TOPICS)
    monkeypatch.setattr(executables, "CODE", "edited")
    assert [anew(TOPICS), anew(TOPICS)] == [True, False]


def test_a_damaged_executable_is_made_again(anew, tmp_path):
    before = jax.config.jax_persistent_cache_min_compile_time_secs
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)  # so JAX's own cache would have it too
    try:
        anew(TOPICS)
        [path] = tmp_path.iterdir()
        path.write_bytes(path.read_bytes()[:-99])
        assert [anew(TOPICS), anew(TOPICS)] == [True, False]
    finally:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", before)


def test_the_folder_keeps_to_its_size(anew, tmp_path, monkeypatch):
    anew(TOPICS)
    [old] = tmp_path.iterdir()
    monkeypatch.setattr(executables, "MOST_BYTES", 1.5 * old.stat().st_size)
    anew(np.tile(TOPICS, 2))
    assert len(list(tmp_path.iterdir())) == 1
    assert not old.exists()


def test_an_error_inside_an_operation_is_raised():
    ffi.register("failing", lambda *_: 1 / 0)
    with pytest.raises(jax.errors.JaxRuntimeError, match="ZeroDivisionError"):
        np.asarray(jax.ffi.ffi_call("failing", TOPICS)(TOPICS))
