"""Terrain, robot and sweep files and overrides, as users type them."""

import pytest

from climblab.settings import apply_override
from climblab.sweep.plan import Plan
from climblab_runtime.errors import InputError
from climblab_runtime.io.schemas import parse_file
from climblab_runtime.terrain.terrain_file import Terrain
from ext_ctbc.robots.robot_file import RobotFile

FLIGHT = "sections: [flight: {rise: 17 cm, tread: 29 cm, count: 8}]\n"
SWEEP = "task: T\nseeds: [1]\n"
PADDED_SWEEP = "task: T\nseeds: [01]\nvariants: {a: {}}"


@pytest.fixture
def parse_text(tmp_path):
    def parse_text(text, model, encoding="utf-8"):
        (tmp_path / "file.yaml").write_text(text, encoding=encoding)
        return parse_file(tmp_path / "file.yaml", model)

    return parse_text


def test_leading_zeros_are_decimal(parse_text):
    assert parse_text(FLIGHT.replace("8", "010"), Terrain).sections[0].flight.count == 10
    assert parse_text("legs: {kp: 042}", RobotFile).legs.kp == 42


def test_numbers_in_any_spelling_become_builtin_types(parse_text):
    """A checkpoint records only builtin types."""
    values = [parse_text("legs: {kd: 2.50}", RobotFile).legs.kd, *parse_text(PADDED_SWEEP, Plan).seeds]
    assert [(type(value), value) for value in values] == [(float, 2.5), (int, 1)]


@pytest.mark.parametrize(
    ("text", "expected_m"),
    [
        ('7"', 0.1778),
        ("7\N{RIGHT DOUBLE QUOTATION MARK}", 0.1778),
        ("7 inches", 0.1778),
        ("7 1/2 in", 0.1905),
        ('7-1/2"', 0.1905),
        ("7½ in", 0.1905),
        ("1/2 ft", 0.1524),
        ("17 Centimetres", 0.17),
    ],
)
def test_length_spellings_are_read(parse_text, text, expected_m):
    assert parse_text(FLIGHT.replace("17 cm", text), Terrain).sections[0].flight.rise == expected_m


def test_other_unit_and_key_spellings_are_read(parse_text):
    robot = parse_text("Tire: {radius: 9 cm}\npayload: {mass: 2 lbs}\nlegs: {torque: 80 N·m}", RobotFile)
    assert (robot.tyre.radius, robot.payload.mass, robot.legs.torque) == (0.09, 0.90718474, 80)
    assert parse_text("sections: [curb: {height: 12 cm}]", Terrain).sections[0].kerb.height == 0.12


@pytest.mark.parametrize("name", ["2024-01-05", "2025-02-30", "true", "no", "=", "1.10", "007", "1e3"])
def test_name_stays_text(parse_text, name):
    assert parse_text(f"name: {name}\n{FLIGHT}", Terrain).name == name


@pytest.mark.parametrize(("text", "expected"), [("yes", True), ("True", True), ("off", False)])
def test_boolean_spellings_are_read(parse_text, text, expected):
    terrain = parse_text(FLIGHT.replace("8", f"8, open_risers: {text}"), Terrain)
    assert terrain.sections[0].flight.open_risers is expected


@pytest.mark.parametrize("text", ["legs:\n  # kp: 50\n", "payload:\n  # mass: 2 kg\n", "# legs: {kp: 50}\n"])
def test_commented_out_keys_leave_the_defaults(parse_text, text):
    assert parse_text(text, RobotFile).model_dump() == RobotFile().model_dump()


def test_variant_names_stay_text_and_need_no_value(parse_text):
    plan = parse_text(SWEEP + "variants:\n  on:\n  1.10: {}\n  null:\n  010:\n", Plan)
    assert list(plan.variants) == ["on", "1.10", "null", "010"]


def test_anchors_and_merge_keys_are_read(parse_text):
    robot = parse_text("wheels: &motor {kd: 2, speed: 9 rad/s}\nlegs: {<<: *motor, kd: 3}", RobotFile)
    assert (robot.legs.kd, robot.legs.speed) == (3, 9)


EXPONENTIAL_ALIASES = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{depth}: &a{depth} [{', '.join([f'*a{depth - 1}'] * 9)}]\n" for depth in range(1, 7)
)


@pytest.mark.parametrize(
    ("text", "model", "message"),
    [
        (FLIGHT.replace("8", "yes"), Terrain, "flight.count: Input should be a valid integer"),
        (FLIGHT.replace("8", "true"), Terrain, "flight.count: Input should be a valid integer"),
        ("legs: {kp: true}", RobotFile, "legs.kp: Input should be a valid number"),
        ("tyre:\n  radius:\n", RobotFile, "tyre.radius: The key has no value"),
        ("friction:\n" + FLIGHT, Terrain, "friction: The key has no value"),
        (FLIGHT.replace("17", "17,5"), Terrain, "line 1 has '17,5 cm'.* decimal comma"),
        ("legs: {kd: 2,5}", RobotFile, "'2,5'.* decimal comma"),
        ("legs:\n  kd: 2,5", RobotFile, "legs.kd: .* decimal comma"),
        (FLIGHT.replace("17 cm", "71/2 in"), Terrain, "'71/2 in' must be a number"),
        (FLIGHT.replace("17 cm", "1 7 cm"), Terrain, "'1 7 cm' must be a number"),
        (FLIGHT.replace("17 cm", "1' 2\""), Terrain, "must be a number"),
        ("tyre: {radius: 9 cm}\ntire: {width: 5 cm}", RobotFile, "'tyre' is repeated"),
        ("name: 'a\n" + FLIGHT, Terrain, "quoted scalar from line 1"),
        (FLIGHT + "---\n", Terrain, "line 2: .*expected a single document"),
        ("%YAML 1.3\n---\n" + FLIGHT, Terrain, "version minor part"),
        ("legs: {kp: 50", RobotFile, "line 1: expected ','"),
        ("name:\N{NO-BREAK SPACE}a\n" + FLIGHT, Terrain, "Replace its no-break spaces"),
        ("legs: &a [*a]", RobotFile, "an alias contains itself"),
        (EXPONENTIAL_ALIASES + "tyre: {radius: *a6}", RobotFile, "aliases expand to more than 1 MiB"),
        ("tyre: {radius: " + "9 " * 9999 + "}", RobotFile, "tyre.radius"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_ambiguous_file_is_refused_in_one_short_line(parse_text, tmp_path, text, model, message):
    with pytest.raises(InputError, match=message) as error:
        parse_text(text, model)
    assert len(str(error.value).replace(str(tmp_path), "")) < 350
    assert "\n" not in str(error.value)


def test_encoding_is_unicode_or_refused(parse_text):
    text = "name: Café\n" + FLIGHT
    assert parse_text(text, Terrain, "utf-16").name == "Café"
    with pytest.raises(InputError, match="Save it as UTF-8"):
        parse_text(text, Terrain, "cp1252")


def test_overrides_follow_the_yaml_rules_of_files():
    cfgs = {"env": {"count": 1, "is_enabled": True, "limit": None, "term": None}}
    for assignment in ("env.count=010", "env.is_enabled=no", "env.limit=1e-3"):
        apply_override(cfgs, assignment)
    assert cfgs == {"env": {"count": 10, "is_enabled": False, "limit": 0.001, "term": None}}
    for assignment in ("env.count=yes", "env.count=true", "env.term=", "env.term=.nan"):
        with pytest.raises(InputError, match="takes a value like"):
            apply_override(cfgs, assignment)
