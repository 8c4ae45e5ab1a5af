# The user's own ROS 2. Python packages go into an environment that also sees the system's, so that a vendor's
# onnxruntime-gpu, pyzed, OpenCV and NumPy stay in use. The lock files are for Python 3.12, so setup.cfg's ranges apply here.

prepare_ros() {
  step python "$ROS_DISTRO" "Making a Python environment on ROS 2 $ROS_DISTRO" make_python
  step demo "$(stamp_of python)$(<"$root/setup.cfg")" "Installing Python packages" install_extras sim
  if [[ $extras == test ]]; then
    step test "$(stamp_of demo)" "Installing torch and the test tools" install_extras sim train test
  fi
}

make_python() {
  python3 -c 'import rclpy' ||
    fail "ROS_DISTRO is $ROS_DISTRO, but python3 cannot import rclpy: source ROS 2's setup.bash, or unset ROS_DISTRO"
  python3 -c 'import ensurepip' || fail "Python's venv module is missing: apt install python3-venv"
  rm -f "$home"/stamps/*
  python3 -m venv --clear --system-site-packages "$home/python"
  "$home/python/bin/pip" install --upgrade pip
}

install_extras() {
  "$home/python/bin/python" "$root/scripts/list_requirements.py" "$root/setup.cfg" "$@" >"$home/requirements.txt"
  "$home/python/bin/pip" install --requirement "$home/requirements.txt"
}

build_package() {
  need colcon "apt install python3-colcon-common-extensions"
  colcon_build
}

enter_ros() {
  set +u # ROS's setup files read unset variables
  source "$home/install/local_setup.bash"
  set -u
}
