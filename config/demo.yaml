# The environments that have a shipped monitor, and the fault that each demo injects.
cartpole: {fault: force=13}
pendulum: {fault: dead}
lunarlander: {fault: noise=0.01}
hopper: {fault: "gain:leg=0.7"}
arm:
  fault: "gain:elbow=0.6"
  gate:  # the parameters of a gate that holds it
    command_in: gym/joint_commands_in
    command_out: gym/joint_commands
    output_type: JointState
    joint_states: gym/joint_states
