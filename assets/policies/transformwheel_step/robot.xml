<mujoco model="transformwheel">
  <compiler angle="radian"/>

  <option timestep="0.001">
    <flag island="disable" multiccd="disable"/>
  </option>

  <worldbody>
    <body name="chassis">
      <inertial pos="0 0 0" quat="0.5 0.5 -0.5 0.5" mass="1.5" diaginertia="0.00445 0.0034 0.00145"/>
      <joint type="free"/>
      <geom size="0.05 0.08 0.02" type="box" group="3"/>
      <geom size="0.05 0.08 0.02" type="box" contype="0" conaffinity="0" group="1" rgba="0.88 0.89 0.9 1"/>
      <geom size="0.002 0.05 0.004" pos="0.05 0 0.008" type="box" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
      <body name="front_left_wheel" pos="0.05 0.085 -0.01">
        <inertial pos="0 0 0" mass="0.0196" diaginertia="4.9e-06 4.9e-06 4.9e-06"/>
        <joint name="front_left_wheel_joint" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
        <geom size="0.025" group="3"/>
        <geom size="0.025 0.002" quat="0.707107 -0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.12 0.12 0.14 1"/>
        <body name="front_left_leg" pos="0.02083 0 0">
          <inertial pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="front_left_leg_joint" range="-1.047 3.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
        <body name="front_left_second_leg" pos="-0.010415 0 -0.0180393">
          <inertial pos="0.00803743 0 -0.00957339" quat="0.939647 0 -0.342147 0" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="front_left_second_leg_joint" range="-2.047 4.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="0.00803743 0 -0.00957339" quat="0.342147 0 0.939647 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="0.00803743 0 -0.00957339" quat="0.342147 0 0.939647 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
        <body name="front_left_third_leg" pos="-0.010415 0 0.0180393">
          <inertial pos="-0.0123095 0 -0.00217392" quat="0.541736 0.454446 0.454446 0.541736" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="front_left_third_leg_joint" range="-2.047 4.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="-0.0123095 0 -0.00217392" quat="0.642684 0 -0.766131 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="-0.0123095 0 -0.00217392" quat="0.642684 0 -0.766131 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
      </body>
      <body name="rear_left_wheel" pos="-0.05 0.085 -0.01">
        <inertial pos="0 0 0" mass="0.0196" diaginertia="4.9e-06 4.9e-06 4.9e-06"/>
        <joint name="rear_left_wheel_joint" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
        <geom size="0.025" group="3"/>
        <geom size="0.025 0.002" quat="0.707107 -0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.12 0.12 0.14 1"/>
        <body name="rear_left_leg" pos="0.02083 0 0">
          <inertial pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="rear_left_leg_joint" range="-1.047 3.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
        <body name="rear_left_second_leg" pos="-0.010415 0 -0.0180393">
          <inertial pos="0.00803743 0 -0.00957339" quat="0.939647 0 -0.342147 0" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="rear_left_second_leg_joint" range="-2.047 4.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="0.00803743 0 -0.00957339" quat="0.342147 0 0.939647 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="0.00803743 0 -0.00957339" quat="0.342147 0 0.939647 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
        <body name="rear_left_third_leg" pos="-0.010415 0 0.0180393">
          <inertial pos="-0.0123095 0 -0.00217392" quat="0.541736 0.454446 0.454446 0.541736" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="rear_left_third_leg_joint" range="-2.047 4.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="-0.0123095 0 -0.00217392" quat="0.642684 0 -0.766131 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="-0.0123095 0 -0.00217392" quat="0.642684 0 -0.766131 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
      </body>
      <body name="front_right_wheel" pos="0.05 -0.085 -0.01">
        <inertial pos="0 0 0" mass="0.0196" diaginertia="4.9e-06 4.9e-06 4.9e-06"/>
        <joint name="front_right_wheel_joint" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
        <geom size="0.025" group="3"/>
        <geom size="0.025 0.002" quat="0.707107 -0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.12 0.12 0.14 1"/>
        <body name="front_right_leg" pos="0.02083 0 0">
          <inertial pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="front_right_leg_joint" range="-1.047 3.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
        <body name="front_right_second_leg" pos="-0.010415 0 -0.0180393">
          <inertial pos="0.00803743 0 -0.00957339" quat="0.939647 0 -0.342147 0" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="front_right_second_leg_joint" range="-2.047 4.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="0.00803743 0 -0.00957339" quat="0.342147 0 0.939647 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="0.00803743 0 -0.00957339" quat="0.342147 0 0.939647 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
        <body name="front_right_third_leg" pos="-0.010415 0 0.0180393">
          <inertial pos="-0.0123095 0 -0.00217392" quat="0.541736 0.454446 0.454446 0.541736" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="front_right_third_leg_joint" range="-2.047 4.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="-0.0123095 0 -0.00217392" quat="0.642684 0 -0.766131 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="-0.0123095 0 -0.00217392" quat="0.642684 0 -0.766131 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
      </body>
      <body name="rear_right_wheel" pos="-0.05 -0.085 -0.01">
        <inertial pos="0 0 0" mass="0.0196" diaginertia="4.9e-06 4.9e-06 4.9e-06"/>
        <joint name="rear_right_wheel_joint" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
        <geom size="0.025" group="3"/>
        <geom size="0.025 0.002" quat="0.707107 -0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.12 0.12 0.14 1"/>
        <body name="rear_right_leg" pos="0.02083 0 0">
          <inertial pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="rear_right_leg_joint" range="-1.047 3.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="0.00427209 0 0.0117473" quat="0.984831 0 0.173515 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
        <body name="rear_right_second_leg" pos="-0.010415 0 -0.0180393">
          <inertial pos="0.00803743 0 -0.00957339" quat="0.939647 0 -0.342147 0" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="rear_right_second_leg_joint" range="-2.047 4.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="0.00803743 0 -0.00957339" quat="0.342147 0 0.939647 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="0.00803743 0 -0.00957339" quat="0.342147 0 0.939647 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
        <body name="rear_right_third_leg" pos="-0.010415 0 0.0180393">
          <inertial pos="-0.0123095 0 -0.00217392" quat="0.541736 0.454446 0.454446 0.541736" mass="0.02" diaginertia="1.08333e-06 1.08333e-06 8.33333e-08"/>
          <joint name="rear_right_third_leg_joint" range="-2.047 4.427" armature="0.01" damping="0.1" frictionloss="0.01" axis="0 1 0"/>
          <geom size="0.0025 0.01" pos="-0.0123095 0 -0.00217392" quat="0.642684 0 -0.766131 0" type="capsule" group="3"/>
          <geom size="0.0025 0.01" pos="-0.0123095 0 -0.00217392" quat="0.642684 0 -0.766131 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
        </body>
      </body>
    </body>
  </worldbody>

  <equality>
    <joint joint1="front_left_second_leg_joint" joint2="front_left_leg_joint"/>
    <joint joint1="front_left_third_leg_joint" joint2="front_left_leg_joint"/>
    <joint joint1="rear_left_second_leg_joint" joint2="rear_left_leg_joint"/>
    <joint joint1="rear_left_third_leg_joint" joint2="rear_left_leg_joint"/>
    <joint joint1="front_right_second_leg_joint" joint2="front_right_leg_joint"/>
    <joint joint1="front_right_third_leg_joint" joint2="front_right_leg_joint"/>
    <joint joint1="rear_right_second_leg_joint" joint2="rear_right_leg_joint"/>
    <joint joint1="rear_right_third_leg_joint" joint2="rear_right_leg_joint"/>
  </equality>
</mujoco>
