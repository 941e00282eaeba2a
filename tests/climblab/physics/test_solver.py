"""Tests mujoco_cpu on generic models, against plain MuJoCo and analytic results."""

import mujoco
import newton
import numpy as np
import pytest
import warp as wp

from climblab.physics.cfg import MujocoCpuSolverCfg
from climblab.physics.solver import SolverMujocoCpu
from climblab_runtime.errors import InputError

DT = 0.002
ARTICULATION_MJCF = """
<mujoco><compiler angle="radian"/><option timestep="0.002"><flag multiccd="disable"/></option>
  <default><geom friction="0.7" contype="1" conaffinity="0"/></default>
  <worldbody>{ground}
  <body name="base" pos="0 0 0.4" euler="0.2 0.1 1"><freejoint/>
    <geom type="ellipsoid" size=".2 .12 .08" pos=".03 0 0"/>
    <body name="arm" pos=".2 0 0" euler="0 .3 .2"><joint axis="0 1 0" pos=".02 0 0" range="-.5 .5" armature=".01"/>
      <geom type="capsule" size=".03" fromto="0 0 0 .2 0 0"/>
      <body name="tip" pos=".2 0 0"><joint type="slide" axis="1 0 0" range="0 .1"/><geom size=".05"/></body>
    </body></body></worldbody></mujoco>"""


def make_translation(*position):
    return wp.transform(position, wp.quat_identity())


def build_model(robot, world_count=1, add_ground=newton.ModelBuilder.add_ground_plane):
    builder = newton.ModelBuilder()
    builder.default_shape_cfg.mu = 0.01
    builder.replicate(robot, world_count)
    add_ground(builder)
    return builder.finalize(device="cpu")


def simulate_model(model, step_count, initialize=lambda state, control: None, **options):
    solver = SolverMujocoCpu(model, MujocoCpuSolverCfg(**options))
    state = model.state()
    control = model.control()
    initialize(state, control)
    for _ in range(step_count):
        solver.step(state, state, control, None, DT)
    return solver, state


def build_spheres(count=1):
    builder = newton.ModelBuilder()
    for index in range(count):
        builder.add_shape_sphere(builder.add_body(xform=make_translation(0, 0, 0.1 + 0.2 * index)), radius=0.1)
    return builder


def build_arm(link_count=1, **joint_options):
    builder = newton.ModelBuilder()
    joints = []
    for link in range(link_count):
        body = builder.add_link(mass=2.0, com=(0.5, 0, 0), inertia=wp.mat33(np.eye(3) * 0.01))
        anchor = make_translation(0, 0, 3)
        joints.append(builder.add_joint_revolute(link - 1, body, parent_xform=anchor, axis=(0, 1, 0), **joint_options))
    builder.add_articulation(joints)
    return builder


def build_articulation():
    builder = newton.ModelBuilder()
    builder.add_mjcf(ARTICULATION_MJCF.format(ground=""), enable_self_collisions=False)
    return builder


def test_falling_articulation_matches_plain_mujoco():
    ground = '<geom type="plane" size="0 0 1" conaffinity="1"/>'
    reference_model = mujoco.MjModel.from_xml_string(ARTICULATION_MJCF.format(ground=ground))
    data = mujoco.MjData(reference_model)
    data.qfrc_applied[6:] = (0.5, 2.0)
    mujoco.mj_step(reference_model, data, 250)
    mujoco.mj_forward(reference_model, data)

    def set_efforts(state, control):
        control.joint_f.numpy()[6:] = (0.5, 2.0)

    _, state = simulate_model(build_model(build_articulation()), 250, set_efforts)
    assert data.ncon
    assert state.body_q.numpy()[:, :3] == pytest.approx(data.xpos[1:], abs=3e-3)
    velocity = np.empty(6)
    mujoco.mj_objectVelocity(reference_model, data, mujoco.mjtObj.mjOBJ_BODY, 3, velocity, False)
    assert state.body_qd.numpy()[2] == pytest.approx(np.roll(velocity, 3), abs=0.05)


@pytest.mark.parametrize("joint_friction", [0.0, 0.3])
def test_constraint_forces_equal_those_of_mujocos_converged_solver(joint_friction):
    model = build_model(build_articulation())
    model.joint_friction.numpy()[6:] = joint_friction
    solver, state = simulate_model(model, 0, tolerance=1e-14, iterations=100)
    ((mj_model, data),) = solver._instances
    control = model.control()
    rng = np.random.default_rng(0)
    row_counts = set()
    for _ in range(400):
        control.joint_f.numpy()[6:] = rng.normal(0.0, 20.0, 2)
        solver.step(state, state, control, None, DT)
        actual = np.concatenate([data.efc_force, data.qfrc_constraint, data.qacc])
        mujoco.mj_fwdConstraint(mj_model, data)
        assert actual == pytest.approx(np.concatenate([data.efc_force, data.qfrc_constraint, data.qacc]), abs=1e-4)
        row_counts.add(data.nefc)
    assert max(row_counts) >= 9


def test_results_are_independent_of_thread_count():
    def randomize_velocities(state, control):
        state.joint_qd.numpy()[:] = np.random.default_rng(0).normal(size=state.joint_qd.shape)

    model = build_model(build_articulation(), 50)
    states = [simulate_model(model, 200, randomize_velocities, threads=count)[1] for count in (1, 3)]
    assert np.array_equal(states[0].joint_q.numpy(), states[1].joint_q.numpy())


def test_stiff_implicit_drive_has_the_static_deflection():
    _, state = simulate_model(build_model(build_arm(target_ke=1000.0, target_kd=2000.0, target_pos=0.0)), 6000)
    assert state.joint_q.numpy()[0] == pytest.approx(2 * 9.81 * 0.5 / 1000, rel=0.01)


def test_drive_saturates_at_its_effort_limit():
    model = build_model(build_arm(target_ke=1e4, target_kd=10.0, target_pos=-1.0, effort_limit=9.81 + 5.1))
    assert simulate_model(model, 5)[1].joint_qd.numpy()[0] == pytest.approx(-5.1 / 0.51 * 5 * DT, rel=0.01)


def test_mimic_joint_follows_its_leader():
    builder = build_arm(link_count=2, target_ke=0.0, target_kd=1.0)
    builder.add_constraint_mimic(joint0=1, joint1=0, coef0=0.0, coef1=-0.5)
    leader, follower = simulate_model(build_model(builder), 200)[1].joint_q.numpy()
    assert abs(leader) > 0.02
    assert follower == pytest.approx(-0.5 * leader, abs=5e-3)


def add_box(builder):
    builder.add_shape_box(-1, xform=make_translation(0, 0, -0.45), hx=0.05, hy=0.05, hz=0.4)


def add_height_field(builder):
    field = newton.Heightfield([[-0.1] * 3] * 2 + [[1.0] * 3], 3, 3, 2, 2)
    builder.add_shape_heightfield(heightfield=field, xform=make_translation(0.3, 1.0, 0))


@pytest.mark.parametrize(
    ("add_ground", "height"), [(newton.ModelBuilder.add_ground_plane, 0.0), (add_box, -0.05), (add_height_field, -0.1)]
)
def test_contact_force_at_rest_is_each_worlds_own_weight(add_ground, height):
    model = build_model(build_spheres(), 2, add_ground)
    model.body_mass.numpy()[:] = (3.0, 5.0)
    solver, state = simulate_model(model, 500)
    assert state.body_q.numpy()[:, 2] == pytest.approx([height + 0.1] * 2, abs=2e-3)
    assert solver.contact_force[:, 0, 2] == pytest.approx([3 * 9.81, 5 * 9.81], rel=0.01)


def test_moving_bodies_collide_with_each_other():
    _, state = simulate_model(build_model(build_spheres(2)), 150)
    assert state.body_q.numpy()[:, 2] == pytest.approx([0.1, 0.3], abs=3e-3)


def test_non_finite_world_does_not_affect_others():
    def inject_nan(state, control):
        state.joint_qd.numpy()[0] = np.nan

    heights = simulate_model(build_model(build_spheres(), 2), 50, inject_nan)[1].body_q.numpy()[:, 2]
    assert np.isnan(heights[0])
    assert heights[1] == pytest.approx(0.1, abs=2e-3)


def test_unsupported_features_are_rejected_by_name():
    ball_joint = newton.ModelBuilder()
    link = ball_joint.add_link(mass=1.0, inertia=wp.mat33(np.eye(3)))
    ball_joint.add_articulation([ball_joint.add_joint_ball(-1, link, label="hip")])
    cone = newton.ModelBuilder()
    cone.add_shape_cone(cone.add_body(), label="nose")
    static_sphere = build_model(build_spheres(), 1, lambda builder: builder.add_shape_sphere(-1, label="rock"))
    for message, model in (
        (r"ball joints \(.*hip\)", build_model(ball_joint)),
        (r"moving cone shapes \(.*nose\)", build_model(cone)),
        (r"static sphere shapes \(rock\)", static_sphere),
    ):
        with pytest.raises(InputError, match=message):
            simulate_model(model, 1)


def test_slot_overflow_names_max_obstacles():
    def add_boxes(builder):
        for _ in range(3):
            builder.add_shape_box(-1, xform=make_translation(0, 0, -0.5))

    with pytest.raises(InputError, match=r"more than 2 obstacles.*max_obstacles"):
        simulate_model(build_model(build_spheres(), 1, add_boxes), 10, max_obstacles=2)
