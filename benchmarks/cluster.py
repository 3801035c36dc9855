"""The features of edge cases on two Dask workers of one thread, against one."""

from collections.abc import Iterator
from functools import partial

from distributed import Client, LocalCluster

import eigenlens as el
from eigenlens.plugin.core.edge_cases.features import read_features
from eigenlens.plugin.core.edge_cases.networks import PretrainedNetwork
from eigenlens.plugin.core.images import ImageReader, Source
from eigenlens.plugin.core.runtime.progress import silent

from ._harness import against, images_in, measure, pack


def run() -> Iterator[str]:
    """The scheduler and this process share the machine's cores with the workers."""
    sources = [Source(str(path)) for path in images_in(pack("cifar10"))[:4000]]
    network, costs = PretrainedNetwork("cpu", silent), []
    for count in (2, 1):
        cluster = LocalCluster(
            n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        )
        with cluster, Client(cluster, set_as_default=False) as client, el.on_cluster(client):
            measure(partial(read_features, ImageReader(sources[:500]), network))  # The workers load torch.
            costs.append(measure(partial(read_features, ImageReader(sources), network)))
    yield against(f"{len(sources):,} images on two workers", costs[0], "on one", costs[1])
