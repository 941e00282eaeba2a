urdf:
  file: long_legs.urdf
  left: {abad: l_roll, hip: l_hip, knee: l_knee, wheel: l_wheel}
  right: {abad: r_roll, hip: r_hip, knee: r_knee, wheel: r_wheel}
legs: {kp: 42, kd: 2.5}
