import numpy as np
import pytest
from scipy.sparse import csc_array

from eigenlens.plugin.core.metadata.associations import Traits, associated_pairs


def traits_of(has, known=None):
    known = np.ones_like(has) if known is None else known
    return Traits(csc_array(has.astype(int)), csc_array(known.astype(int)), np.arange(has.shape[1]))


def test_a_planted_pair_is_found_with_its_textbook_numbers():
    has = np.random.default_rng(0).random((1000, 12)) < 0.2
    has[:600, 7] = has[:600, 2]

    [pair] = associated_pairs(traits_of(has), n_classes=4)

    both, alone = (has[:, 2] & has[:, 7]).mean(), has[:, 2].mean() * has[:, 7].mean()
    assert pair == pytest.approx((2, 7, 1000 * both, 1000 * alone, np.log(both / alone) / -np.log(both)))


def test_independent_traits_seldom_give_anything():
    draws = np.random.default_rng(0).random((100, 300, 20)) < 0.3

    assert sum(bool(associated_pairs(traits_of(has), n_classes=5)) for has in draws) <= 8


def test_a_field_that_only_one_class_has_does_not_go_with_it():
    is_cat = np.arange(1000) < 300
    is_bright = is_cat & (np.arange(1000) % 5 == 0)
    has = np.column_stack([is_cat, is_bright])

    assert associated_pairs(traits_of(has), 1)
    assert not associated_pairs(traits_of(has, np.column_stack([np.ones(1000), is_cat])), 1)
