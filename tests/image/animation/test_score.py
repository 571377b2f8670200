"""One score for a whole animation. The metric is replaced here, so that tests can give each frame its score."""

import pytest

from quantize.image.animation import score
from quantize.image.animation.score import LASTING_SLACK, LEAST_SAMPLES, Scorer


@pytest.fixture
def scored(monkeypatch):
    """The list of the scores that the metric has been asked for."""
    asked = []

    class Reference:
        def __init__(self, source):
            pass

        def score(self, screen):
            asked.append(screen)
            return screen

    monkeypatch.setattr(score, "Reference", Reference)
    return asked


@pytest.fixture
def score_of(scored):
    """A function from the frames' scores and durations to the animation's score."""

    def animation_score(scores, durations):
        scorer = Scorer(len(scores))
        for frame_score, duration in zip(scores, durations, strict=True):
            scorer.add(source=None, screen=frame_score, duration=duration, n_frames=1)
        return scorer.score()

    return animation_score


def test_the_score_is_the_mean_over_the_playing_time(score_of):
    assert score_of([80, 84], [900, 300]) == pytest.approx(81)


def test_a_frame_of_no_duration_counts_for_as_long_as_browsers_show_it(score_of):
    assert score_of([80, 84], [0, 300]) == pytest.approx(83)


def test_a_poor_lasting_frame_holds_the_score_down(score_of):
    assert score_of([90, 40, 90], [5000, 300, 5000]) == pytest.approx(40 + LASTING_SLACK)


def test_a_poor_brief_frame_counts_only_within_its_stretch(score_of):
    scores = [90] * 10 + [40] + [90] * 10
    stretch_of_five = (40 + 4 * 90) / 5
    assert score_of(scores, [50] * 21) == pytest.approx(stretch_of_five + LASTING_SLACK)


def test_a_stretch_goes_round_the_loop(score_of):
    assert score_of([40, 90, 40], [150, 5000, 150]) == pytest.approx(40 + LASTING_SLACK)


def test_every_lasting_frame_is_scored(score_of, scored):
    score_of(range(200), [250] * 200)
    assert scored == list(range(200))


def test_only_a_sample_of_brief_frames_is_scored(score_of, scored):
    n_frames = 10 * LEAST_SAMPLES
    score_of(range(n_frames), [20] * n_frames)
    assert len(scored) == 1 + LEAST_SAMPLES  # the first frame too


def test_no_lasting_stretch_of_a_long_clip_goes_unseen(score_of):
    scores = [90] * 1000
    scores[503:508] = [40] * 5
    assert score_of(scores, [50] * 1000) == pytest.approx(40 + LASTING_SLACK)
