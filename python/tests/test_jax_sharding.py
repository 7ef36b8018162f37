"""Kernels on arrays that are spread over two devices."""

import jax
import pytest
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P
from jax_kernels import N, assert_alike, assert_close, devices, mix, mix_in_jax, random  # noqa: F401

import kerngrad


@pytest.fixture
def mesh_of(devices):  # noqa: F811
    # One GPU still takes the same path through JAX.
    two = devices[:2]
    return lambda kind: jax.set_mesh(jax.make_mesh((len(two),), ("rows",), (kind,), devices=two))


def arguments(devices):  # noqa: F811
    x = jax.device_put(random(N * len(devices[:2])), P("rows"))
    return x, jax.device_put(random(N, seed=1), P()), 1.3


def split(function, **options):
    specs = P("rows"), P(), P()
    return jax.shard_map(function, in_specs=specs, out_specs=P("rows"), **options)


@pytest.mark.parametrize("check_vma", [True, False])
@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_shard_map_sums_the_gradients_of_replicated_inputs(mesh_of, devices, kind, check_vma):  # noqa: F811
    def transform(function):
        mapped = split(function, check_vma=check_vma)
        return jax.value_and_grad(lambda *args: (mapped(*args) ** 2).sum(), (0, 1, 2))

    with mesh_of(kind):
        assert_alike(transform, *arguments(devices))


def test_shard_map_launches_on_each_device(mesh_of, devices):  # noqa: F811
    with mesh_of(AxisType.Explicit):
        x, w, a = arguments(devices)
        y = split(mix)(x, w, a)
    assert [shard.device for shard in y.addressable_shards] == devices[:2]
    for given, found in zip(x.addressable_shards, y.addressable_shards, strict=True):
        assert_close(found.data, mix_in_jax(*jax.device_get((given.data, w)), a))


def test_derivatives_and_vmap_inside_shard_map(mesh_of, devices):  # noqa: F811
    def transform(function):
        def curvature(x, w, a):
            slope = jax.grad(lambda x, w: (function(x, w, a) ** 2).sum())
            return jax.jacfwd(slope, 1)(x, w)

        return split(curvature)

    with mesh_of(AxisType.Explicit):
        assert_alike(transform, *arguments(devices))


def test_an_array_split_along_an_automatic_axis_is_gathered(mesh_of):
    with mesh_of(AxisType.Auto):
        x, w = (jax.device_put(random(N, seed=seed), P("rows")) for seed in (0, 1))
        assert_alike(lambda it: jax.value_and_grad(lambda x, w: it(x, w, 1.3).var()), x, w)


def test_an_array_split_along_an_explicit_axis_is_refused(mesh_of):
    with mesh_of(AxisType.Explicit):
        whole = jax.device_put(random(N), P())
        assert_alike(lambda it: jax.grad(lambda x: it(x, x, 1.3).var()), whole)
        with pytest.raises(kerngrad.ArgumentError, match="`mix` takes whole arrays.*\n.*shard_map"):
            mix(jax.device_put(whole, P("rows")), whole, 1.3)
