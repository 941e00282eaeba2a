<mujoco model="tron1">
  <compiler angle="radian"/>

  <option timestep="0.001">
    <flag island="disable" multiccd="disable"/>
  </option>

  <worldbody>
    <body name="base_Link">
      <inertial pos="0.0457123 0.0001399 -0.163809" quat="0.972578 -0.00615324 -0.232461 0.00398777" mass="9.595" diaginertia="0.154712 0.11093 0.0846371"/>
      <joint type="free"/>
      <geom size="0.135 0.13 0.095" pos="0.03 0 -0.072" type="box" group="3"/>
      <geom size="0.135 0.13 0.095" pos="0.03 0 -0.072" type="box" contype="0" conaffinity="0" group="1" rgba="0.88 0.89 0.9 1"/>
      <geom size="0.1 0.06 0.07" pos="0.05 0 -0.23" type="box" contype="0" conaffinity="0" group="1" rgba="0.25 0.27 0.3 1"/>
      <geom size="0.005 0.09 0.02" pos="0.165 0 -0.04" type="box" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
      <body name="abad_L_Link" pos="0.05556 0.105 -0.2602">
        <inertial pos="-0.06977 0.04479 0.00057" quat="0.595024 0.579772 0.394141 0.393019" mass="1.469" diaginertia="0.00252289 0.00208104 0.00139163"/>
        <joint name="abad_L_Joint" range="-0.38397 1.39626" armature="0.01" axis="1 0 0"/>
        <geom size="0.05 0.025" pos="0.03 0 0" quat="0.707107 0 0.707107 0" type="cylinder" group="3"/>
        <geom size="0.05 0.05" pos="0.01 0 0" quat="0.707107 0 0.707107 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.25 0.27 0.3 1"/>
        <body name="hip_L_Link" pos="-0.077 0.0205 0">
          <inertial pos="-0.02869 -0.0477 -0.03992" quat="0.853885 0.192797 0.226903 0.426877" mass="2.3" diaginertia="0.0233264 0.0230229 0.00277548"/>
          <joint name="hip_L_Joint" range="-1.01229 1.39626" armature="0.01" axis="0 1 0"/>
          <geom size="0.035 0.075" pos="-0.1 -0.03 -0.14" quat="0.965093 0 0.261909 0" type="cylinder" group="3"/>
          <geom size="0.055 0.06" pos="0 -0.01 0" quat="0.707107 -0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.25 0.27 0.3 1"/>
          <geom size="0.033 0.150001" pos="-0.075 -0.025 -0.129905" quat="0.965926 0 0.258817 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.88 0.89 0.9 1"/>
          <body name="knee_L_Link" pos="-0.15 -0.0205 -0.25981">
            <inertial pos="0.11913 0.01106 -0.20363" quat="0.687012 -0.159981 -0.201582 0.679548" mass="1.49" diaginertia="0.0177107 0.0171855 0.001015"/>
            <joint name="knee_L_Joint" range="-0.872665 1.36136" armature="0.01" axis="0 -1 0"/>
            <geom size="0.015 0.13" pos="0.078 0 -0.12" quat="0.962425 0 -0.271547 0" type="cylinder" group="3"/>
            <geom size="0.03 0.04" pos="0 -0.004 0" quat="0.707107 -0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
            <geom size="0.018 0.150001" pos="0.075 0 -0.129905" quat="0.965926 0 -0.258817 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.25 0.27 0.3 1"/>
            <body name="wheel_L_Link" pos="0.15 0.0435 -0.25981">
              <inertial pos="3e-05 0.00807 -2e-05" quat="0.683013 0.183016 0.183017 0.683011" mass="1.08" diaginertia="0.00974272 0.00515568 0.00515344"/>
              <joint name="wheel_L_Joint" armature="0.01" axis="0 1 0"/>
              <geom size="0.127 0.025" pos="0 0.00707 0" quat="0.707107 -0.707107 0 0" type="cylinder" group="3"/>
              <geom size="0.127 0.025" pos="0 0.00707 0" quat="0.707107 -0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.06 0.06 0.07 1"/>
              <geom size="0.075 0.033" pos="0 0.002 0" quat="0.707107 -0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.88 0.89 0.9 1"/>
              <geom size="0.065 0.035 0.01" pos="0 0.002 0" type="box" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
            </body>
          </body>
        </body>
      </body>
      <body name="abad_R_Link" pos="0.05556 -0.105 -0.2602">
        <inertial pos="-0.06977 -0.04479 0.00057" quat="0.393019 0.394141 0.579772 0.595024" mass="1.469" diaginertia="0.00252289 0.00208104 0.00139163"/>
        <joint name="abad_R_Joint" range="-1.39626 0.38397" armature="0.01" axis="1 0 0"/>
        <geom size="0.05 0.025" pos="0.03 0 0" quat="0.707107 0 0.707107 0" type="cylinder" group="3"/>
        <geom size="0.05 0.05" pos="0.01 0 0" quat="0.707107 0 0.707107 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.25 0.27 0.3 1"/>
        <body name="hip_R_Link" pos="-0.077 -0.0205 0">
          <inertial pos="-0.02869 0.0477 -0.03992" quat="0.426877 0.226903 0.192797 0.853885" mass="2.3" diaginertia="0.0233264 0.0230229 0.00277548"/>
          <joint name="hip_R_Joint" range="-1.39626 1.01229" armature="0.01" axis="0 -1 0"/>
          <geom size="0.035 0.075" pos="-0.1 0.03 -0.14" quat="0.965093 0 0.261909 0" type="cylinder" group="3"/>
          <geom size="0.055 0.06" pos="0 0.01 0" quat="0.707107 0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.25 0.27 0.3 1"/>
          <geom size="0.033 0.150001" pos="-0.075 0.025 -0.129905" quat="0.965926 0 0.258817 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.88 0.89 0.9 1"/>
          <body name="knee_R_Link" pos="-0.15 0.0205 -0.25981">
            <inertial pos="0.11913 -0.01106 -0.20363" quat="0.679548 -0.201582 -0.159981 0.687012" mass="1.49" diaginertia="0.0177107 0.0171855 0.001015"/>
            <joint name="knee_R_Joint" range="-1.36136 0.872665" armature="0.01" axis="0 1 0"/>
            <geom size="0.015 0.13" pos="0.078 0 -0.12" quat="0.962425 0 -0.271547 0" type="cylinder" group="3"/>
            <geom size="0.03 0.04" pos="0 0.004 0" quat="0.707107 0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
            <geom size="0.018 0.150001" pos="0.075 0 -0.129905" quat="0.965926 0 -0.258817 0" type="capsule" contype="0" conaffinity="0" group="1" rgba="0.25 0.27 0.3 1"/>
            <body name="wheel_R_Link" pos="0.15 -0.0435 -0.25981">
              <inertial pos="3e-05 -0.00807 -2e-05" quat="0.683011 0.183017 0.183016 0.683013" mass="1.08" diaginertia="0.00974272 0.00515568 0.00515344"/>
              <joint name="wheel_R_Joint" armature="0.01" axis="0 1 0"/>
              <geom size="0.127 0.025" pos="0 -0.00707 0" quat="0.707107 0.707107 0 0" type="cylinder" group="3"/>
              <geom size="0.127 0.025" pos="0 -0.00707 0" quat="0.707107 0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.06 0.06 0.07 1"/>
              <geom size="0.075 0.033" pos="0 -0.002 0" quat="0.707107 0.707107 0 0" type="cylinder" contype="0" conaffinity="0" group="1" rgba="0.88 0.89 0.9 1"/>
              <geom size="0.065 0.035 0.01" pos="0 -0.002 0" type="box" contype="0" conaffinity="0" group="1" rgba="0.95 0.45 0.1 1"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
