# The user's own ROS 2. Python packages go into an environment that also sees the system's, so that a vendor's
# onnxruntime-gpu, pyzed and OpenCV stay in use. The lock files are for Python 3.12, so setup.cfg's ranges apply here.

prepare_python() {
  need_ros_packages
  step python "$ROS_DISTRO" "Making a Python environment on ROS 2 $ROS_DISTRO" make_python
  step demo "$(stamp_of python)$(<"$root/setup.cfg")" "Installing Python packages" install_extras sim
  if [[ $extras == test ]]; then
    step test "$(stamp_of demo)" "Installing torch and the test tools" install_extras sim train test
  fi
}

prepare_ros() { :; } # It is the user's own.

need_ros_packages() {
  local name prefix prefixes missing=()
  IFS=: read -ra prefixes <<<"${AMENT_PREFIX_PATH:-}"
  for name in $(sed -nE 's#.*<(buildtool_|exec_)?depend>(.*)</.*#\2#p' "$root/package.xml"); do
    for prefix in "${prefixes[@]}"; do
      [[ ! -e $prefix/share/ament_index/resource_index/packages/$name ]] || continue 2
    done
    missing+=("ros-$ROS_DISTRO-${name//_/-}")
  done
  ((${#prefixes[@]})) || fail "ROS_DISTRO is $ROS_DISTRO, but no ROS 2 is sourced: source its setup.bash, in a shell without ROS 1"
  ((${#missing[@]} == 0)) || fail "this ROS 2 lacks packages: sudo apt install ${missing[*]}"
}

make_python() {
  python3 -c 'import rclpy' ||
    fail "ROS_DISTRO is $ROS_DISTRO, but python3 cannot import rclpy: source ROS 2's setup.bash, or unset ROS_DISTRO"
  python3 -c 'import ensurepip' || fail "Python's venv module is missing: sudo apt install python3-venv"
  rm -f "$home"/stamps/*
  python3 -m venv --clear --system-site-packages "$home/python"
  "$home/python/bin/pip" install --upgrade pip
}

install_extras() {
  "$home/python/bin/python" "$root/scripts/list_requirements.py" "$root/setup.cfg" "$@" >"$home/requirements.txt"
  "$home/python/bin/pip" install --upgrade --requirement "$home/requirements.txt"
}

build_package() {
  need colcon "sudo apt install python3-colcon-common-extensions"
  colcon_build
}

enter_ros() {
  set +u # ROS's setup files read unset variables
  source "$home/install/local_setup.bash"
  set -u
}
