"""The corpus under stress. CI runs a fault and a look-alike for each factor; `-m slow` the rest."""

import pytest

from pytest_goldenhash._runtimes.lever import FACTORS
from tests.diagnosis.grading import CORPUS, expectations, grade

EXPECTED = {path.stem: expectations(path.read_text("utf-8")) for path in CORPUS.glob("*.py")}
IN_CI = {
    "address": ["a_set_of_objects_orders_the_draws", "integers_are_summed_from_a_set_of_objects"],
    "clock": ["the_time_is_mixed_into_the_seed", "the_clock_is_read_for_a_log_line"],
    "collector": [
        "numbers_return_to_a_pool_when_a_cycle_is_collected",
        "finalizers_change_only_what_is_not_checked",
    ],
    "cpu_math": ["orbits_come_from_the_c_library", "arithmetic_and_square_roots_are_exact"],
    "earlier_tests": [
        "rolls_the_dice",
        "a_value_shares_a_generator_with_an_earlier_test",
        "a_shared_generator_is_seeded_again",
    ],
    "entropy": ["a_numpy_generator_has_no_seed", "a_uuid_only_names_the_session"],
    "environment": ["the_hour_is_local", "local_time_is_only_printed"],
    "global_rng": [
        "flowers_come_from_the_random_module",
        "the_shared_generator_only_samples_a_log",
    ],
    "hash_seed": ["a_set_made_at_import_orders_the_draws", "the_set_is_sorted_first"],
    "impure_call": ["another_process_varies_after_a_harmless_call", "what_varies_is_only_counted"],
    "listing_order": ["structures_are_loaded_as_listed", "a_listing_only_fills_a_table"],
    "order": ["leaves_spill_through_a_cache", "a_cache_holds_what_can_be_computed_again"],
    "restore": ["the_generator_is_not_saved", "every_field_is_saved"],
    "shared_state": ["ids_come_from_a_class_counter", "a_class_counter_only_labels_instances"],
    "stacked": [
        "a_tolerated_order_does_not_hide_a_set_of_strings",
        "every_pin_is_touched_and_none_matters",
    ],
    "threads": ["chunks_share_a_scratch_buffer", "the_scratch_buffer_is_locked"],
    "uninitialized": ["a_stencil_skips_the_border", "every_element_is_written"],
}


def complaints(module, folder, tests=()):
    graded = grade(module, folder, tests)
    assert graded
    return {name: complaint for name, (_, complaint) in graded.items() if complaint}


def test_the_corpus_has_two_faults_for_each_factor_and_as_many_look_alikes():
    cases = [expected for module in EXPECTED.values() for expected in module.values()]
    assert [name for name in FACTORS if sum(list(e.sites) == [name] for e in cases) < 2] == []
    assert 2 * sum(not expected.sites for expected in cases) >= len(cases)


def test_ci_has_a_fault_and_a_look_alike_for_each_factor():
    covered = set()
    for module, names in IN_CI.items():
        chosen = [e for name, e in EXPECTED[module].items() if name[5:] in names]
        if any(not expected.sites for expected in chosen):
            covered.update(factor for expected in chosen for factor in expected.sites)
    assert covered == set(FACTORS)


@pytest.mark.parametrize("module", IN_CI)
def test_stress_names_a_fault_and_clears_its_look_alike(module, tmp_path):
    assert complaints(module, tmp_path, [f"test_{name}" for name in IN_CI[module]]) == {}


@pytest.mark.slow
@pytest.mark.parametrize("module", sorted(EXPECTED))
def test_every_check_of_the_corpus_gets_its_right_answer(module, tmp_path):
    assert complaints(module, tmp_path) == {}
