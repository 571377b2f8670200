"""The geo metric clusters latitudes and longitudes on the sphere, and measures in km."""

import numpy as np
import pandas as pd
import pytest

from quantize import OptionError, QuantizeError, kmeans, reduce_table

EARTH_RADIUS_KM = 6371.0088

# The latitude and longitude of three sites: on the date line, in Paris, and near the North Pole.
SITES = np.array([[-17, 180], [48.85, 2.35], [88, 60]])
COORDINATES = ["gps_lat", "Longitude"]


def haversine(one, other):
    """Return the distances in km between two (n, 2) arrays of latitudes and longitudes, row by row."""
    lat, lon = np.radians(one).T
    other_lat, other_lon = np.radians(other).T
    north_south = np.sin((lat - other_lat) / 2) ** 2
    east_west = np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(north_south + east_west))


@pytest.fixture(scope="module")
def places():
    """Return 100 places around each site, with the longitude before the latitude, and a column that is neither."""
    scatter = np.random.default_rng(0).normal(0, 0.5, (300, 2))
    lat, lon = (SITES.repeat(100, axis=0) + scatter).T
    wrapped_lon = (lon + 180) % 360 - 180
    return pd.DataFrame({"speed": np.arange(300), "Longitude": wrapped_lon, "gps_lat": lat})


@pytest.fixture(scope="module")
def model(places):
    return reduce_table(places, 3, metric="geo", emit="distances")


@pytest.fixture
def true_distances(places, model):
    return haversine(places[COORDINATES].to_numpy(), model.centers[model.labels])


def test_the_coordinates_are_found_by_their_names(model):
    assert list(model.names) == COORDINATES


def test_centers_lie_at_the_sites_even_across_the_date_line(model):
    assert haversine(model.centers, SITES).max() < 20


def test_distances_are_great_circle_km(model, true_distances):
    np.testing.assert_allclose(model.distances, true_distances, rtol=1e-9)


def test_the_reported_error_is_in_square_km(model, true_distances):
    assert model.report[0]["sse"] == pytest.approx((true_distances**2).sum(), rel=1e-4)


def test_a_bare_array_has_the_latitude_first(places, model):
    np.testing.assert_allclose(reduce_table(places[COORDINATES].to_numpy(), 3, metric="geo").centers, model.centers)


def test_kmeans_gives_the_same_centers(places, model):
    np.testing.assert_allclose(sorted(kmeans(places, 3, metric="geo").centers.tolist()), model.centers)


def test_predict_takes_other_names_for_the_coordinates(model):
    assert model.predict({"lon": [-179.9], "lat": [-17]}).tolist() == [0]


def test_a_map_may_have_other_names_for_the_coordinates(places, model):
    lat, lon = SITES.T
    depots = pd.DataFrame({"size": [5, 5, 5], "lng": lon, "lat": lat})
    assert reduce_table(places, map=depots, metric="geo").labels.tolist() == model.labels.tolist()


@pytest.mark.parametrize("options", [{"k": 9, "merge": 500}, {"max_error": 100}], ids=["merge", "max_error"])
def test_an_option_that_is_a_distance_is_in_km(places, options):
    assert len(reduce_table(places, metric="geo", **options).centers) == 3


def test_the_geo_metric_is_suggested_for_places_in_preference_to_scaling(places):
    (notice,) = reduce_table(places, 3, exclude="speed").notices
    assert "--metric geo" in notice
    assert "--scale" not in notice


def test_nothing_is_suggested_to_a_user_who_chose(places):
    assert reduce_table(places, 3, metric="euclidean", scale="none").notices == []


def test_a_latitude_out_of_range_is_refused(places):
    swapped = places[["Longitude", "gps_lat"]].to_numpy()
    with pytest.raises(QuantizeError, match="latitude of"):
        reduce_table(swapped, 3, metric="geo")


def test_two_columns_of_latitudes_are_refused(places):
    with pytest.raises(QuantizeError, match="name the two with --columns"):
        reduce_table(places.assign(end_lat=1.5), 3, metric="geo")


def test_places_cannot_be_scaled(places):
    with pytest.raises(OptionError):
        reduce_table(places, 3, metric="geo", scale="standard")


def test_places_are_plotted_on_axes_of_their_coordinates(places, tmp_path):
    reduce_table(places, 3, metric="geo", plot=tmp_path / "map.svg")
    drawn = (tmp_path / "map.svg").read_text()
    for name in COORDINATES:
        assert name in drawn
