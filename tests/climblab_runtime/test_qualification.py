from climblab_runtime.io.manifest import Manifest
from climblab_runtime.qualification import qualify_bundle
from helpers import ROOT


def test_pretrained_transformwheel_bundle_qualifies_without_turning_in_place():
    directory = ROOT / "assets" / "policies" / "transformwheel_step"
    qualification = qualify_bundle(directory, Manifest.load(directory))
    names = [measurement.name for measurement in qualification.measurements]
    assert qualification.passed
    assert names[-1] == "success at a rise of 4 cm, %"
    assert not any("yaw rate" in name for name in names)
