<?xml version="1.0"?>
<!-- An imagined biped, unlike the Tron1 in its lengths, knees, names, order and signs. -->
<robot name="long_legs">
  <link name="trunk">
    <inertial><mass value="8"/><origin xyz="-0.03 0 -0.06"/><inertia ixx="0.1" iyy="0.09" izz="0.08" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="-0.03 0 -0.03" rpy="0 0 0"/><geometry><box size="0.26 0.24 0.16"/></geometry></collision>
  </link>
  <joint name="r_roll" type="revolute">
    <parent link="trunk"/><child link="r_yoke"/><origin xyz="0 -0.1 -0.15"/><axis xyz="-1 0 0"/><limit lower="-0.4" upper="1.0" effort="70" velocity="16"/>
  </joint>
  <link name="r_yoke">
    <inertial><mass value="1.2"/><origin xyz="0 0 0"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><sphere radius="0.045"/></geometry></collision>
  </link>
  <joint name="r_hip" type="revolute">
    <parent link="r_yoke"/><child link="r_thigh"/><origin xyz="0 -0.03 0"/><axis xyz="0 -1 0"/><limit lower="-1.1" upper="1.3" effort="70" velocity="16"/>
  </joint>
  <link name="r_thigh">
    <inertial><mass value="2.0"/><origin xyz="0.04 0 -0.075"/><inertia ixx="0.016" iyy="0.02" izz="0.006" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0.08 0 -0.15" rpy="0 -0.49 0"/><geometry><cylinder radius="0.03" length="0.2"/></geometry></collision>
  </link>
  <joint name="r_knee" type="revolute">
    <parent link="r_thigh"/><child link="r_shin"/><origin xyz="0.16 0 -0.3"/><axis xyz="0 1 0"/><limit lower="-0.9" upper="1.4" effort="70" velocity="16"/>
  </joint>
  <link name="r_shin">
    <inertial><mass value="1.3"/><origin xyz="-0.1 0 -0.17"/><inertia ixx="0.012" iyy="0.016" izz="0.005" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="-0.08 0 -0.135" rpy="0 0.535 0"/><geometry><cylinder radius="0.015" length="0.24"/></geometry></collision>
  </link>
  <joint name="r_wheel" type="continuous">
    <parent link="r_shin"/><child link="r_tyre"/><origin xyz="-0.16 -0.04 -0.27"/><axis xyz="0 -1 0"/><limit effort="35" velocity="45"/>
  </joint>
  <link name="r_tyre">
    <inertial><mass value="1.0"/><origin xyz="0 0 0"/><inertia ixx="0.004" iyy="0.007" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.11" length="0.045"/></geometry></collision>
  </link>
  <joint name="l_roll" type="revolute">
    <parent link="trunk"/><child link="l_yoke"/><origin xyz="0 0.1 -0.15"/><axis xyz="1 0 0"/><limit lower="-0.4" upper="1.0" effort="70" velocity="16"/>
  </joint>
  <link name="l_yoke">
    <inertial><mass value="1.2"/><origin xyz="0 0 0"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><sphere radius="0.045"/></geometry></collision>
  </link>
  <joint name="l_hip" type="revolute">
    <parent link="l_yoke"/><child link="l_thigh"/><origin xyz="0 0.03 0"/><axis xyz="0 -1 0"/><limit lower="-1.1" upper="1.3" effort="70" velocity="16"/>
  </joint>
  <link name="l_thigh">
    <inertial><mass value="2.0"/><origin xyz="0.04 0 -0.075"/><inertia ixx="0.016" iyy="0.02" izz="0.006" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0.08 0 -0.15" rpy="0 -0.49 0"/><geometry><cylinder radius="0.03" length="0.2"/></geometry></collision>
  </link>
  <joint name="l_knee" type="revolute">
    <parent link="l_thigh"/><child link="l_shin"/><origin xyz="0.16 0 -0.3"/><axis xyz="0 1 0"/><limit lower="-0.9" upper="1.4" effort="70" velocity="16"/>
  </joint>
  <link name="l_shin">
    <inertial><mass value="1.3"/><origin xyz="-0.1 0 -0.17"/><inertia ixx="0.012" iyy="0.016" izz="0.005" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="-0.08 0 -0.135" rpy="0 0.535 0"/><geometry><cylinder radius="0.015" length="0.24"/></geometry></collision>
  </link>
  <joint name="l_wheel" type="continuous">
    <parent link="l_shin"/><child link="l_tyre"/><origin xyz="-0.16 0.04 -0.27"/><axis xyz="0 1 0"/><limit effort="35" velocity="45"/>
  </joint>
  <link name="l_tyre">
    <inertial><mass value="1.0"/><origin xyz="0 0 0"/><inertia ixx="0.004" iyy="0.007" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.11" length="0.045"/></geometry></collision>
  </link>
</robot>
