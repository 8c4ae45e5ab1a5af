# Every call made on the supervisor since the last journal, so that replay can make them again.
uint64 sequence  # of the safe command that the last call made
uint64 sender
uint8[] kinds  # dronerl_core.safety.journal.Call, which also says what each key is
float64[] times
float64[] keys
Zone[] zones
float64[] odometry  # nine numbers for each such call: stamp, position, orientation, tracking
OperatorInput[] operator_inputs
