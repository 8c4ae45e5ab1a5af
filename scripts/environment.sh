# Sourced by ./run, which sets `root` and `extras`. Every step leaves a stamp of its inputs when it has finished,
# so a step that was interrupted, or whose inputs have changed, is done again and no other.

prepare_environment() {
  # A ./run inside a ./run sees the private ROS 2 as sourced.
  if [[ -n ${ROS_DISTRO:-} && -z ${DRONERL_PRIVATE_ROS:-} ]]; then
    home=${DRONERL_ENVIRONMENT:-$root/.environment}/$ROS_DISTRO
    source "$root/scripts/sourced_ros.sh"
  else
    home=${DRONERL_ENVIRONMENT:-$root/.environment}/private
    source "$root/scripts/private_ros.sh"
  fi
  [[ $home != *[[:space:]:]* ]] || fail "ROS 2 cannot build under a path with a space or a colon: $home"
  prepare_python
  if [[ -z $(stamp_of package) ]]; then compile_kernels 2>"$home/logs/kernels.log" & fi # beside the rest of the set-up
  prepare_ros
  step package "$(stamp_of python)$(stamp_of ros-build)$(package_inputs)" "Building the dronerl package" build_package
  wait
  [[ -z ${lock:-} ]] || exec {lock}>&-
  enter_ros
  # The source tree comes first, so an edit or a new module needs no build.
  export PYTHONPATH=$root:$PYTHONPATH PATH=$home/python/bin:$PATH
  unset PYTHONDONTWRITEBYTECODE # Containers often set it, and then every node compiles NumPy and numba at each start.
  export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
}

# One short flight leaves the kernels in Numba's cache, or every process of a launch would compile them for itself.
compile_kernels() {
  PYTHONPATH=$root exec setpriv --pdeathsig TERM "$home/python/bin/python" -m dronerl_tools.cli \
    eval --world thesis --flights 1 </dev/null >/dev/null
}

fail() {
  echo "run: $*" >&2
  exit 2
}

need() { # COMMAND WHERE_TO_GET_IT
  command -v "$1" >/dev/null || fail "$1 is missing: $2"
}

stamp_of() {
  [[ ! -f $home/stamps/$1 ]] || echo "$(<"$home/stamps/$1")"
}

step() { # NAME INPUTS WHAT_IT_DOES COMMAND...
  local name=$1 title=$3 wanted began=$SECONDS
  wanted=$(cksum <<<"$home $2")
  shift 3
  [[ $(stamp_of "$name") != "$wanted" ]] || return 0
  take_lock
  [[ $(stamp_of "$name") != "$wanted" ]] || return 0
  rm -f "$home/stamps/$name"
  echo "run: $title ..." >&2
  # Not inside `if` or `||`, where bash would ignore a failure part-way through.
  set +e
  (set -e; "$@") </dev/null >"$home/logs/$name.log" 2>&1
  local status=$?
  set -e
  if ((status != 0)); then
    tail -n 30 "$home/logs/$name.log" >&2
    fail "that step failed; all of its output is in $home/logs/$name.log. Run the same command to try it again."
  fi
  echo "$wanted" >"$home/stamps/$name"
  echo "run: done in $((SECONDS - began)) s" >&2
}

take_lock() {
  [[ -z ${lock:-} ]] || return 0
  need flock "sudo apt install util-linux"
  need c++ "ROS 2 messages are compiled (sudo apt install build-essential)"
  need make "sudo apt install build-essential"
  need setpriv "sudo apt install util-linux"
  mkdir -p "$home/stamps" "$home/logs"
  touch "$home/COLCON_IGNORE"
  exec {lock}>"$home/lock"
  flock --nonblock "$lock" || { echo "run: waiting for another ./run to finish setting up ..." >&2; flock "$lock"; }
}

# Installed files are links to the source, so only what is compiled matters by content, and the rest by name.
package_inputs() (
  cd "$root"
  shopt -s nullglob
  echo "$root" {msg,srv,action,params,rviz,models}/* params/*/* launch/*.py dronerl_nodes/nodes/*.py
  cat CMakeLists.txt package.xml scripts/executable.py.in {msg,srv,action}/*
)

colcon_build() {
  # CMake's cache names the source folder and the compiler's output may be cut short, so only a finished build is built on.
  [[ -f $home/build/finished && $(<"$home/build/finished") == "$root $(stamp_of python)$(stamp_of ros-build)" ]] ||
    rm -rf "$home/build" "$home/install"
  rm -f "$home/build/finished"
  # CMake refuses to export an include folder that lies in the source tree, as NumPy's does here, so it gets a tree of links.
  mkdir -p "$home/source"
  ln -sf --target-directory "$home/source" "$root"/*
  colcon --log-base /dev/null build --paths "$home/source" --build-base "$home/build" --install-base "$home/install" \
    --merge-install --symlink-install --event-handlers console_direct+ --cmake-force-configure \
    --cmake-args -DBUILD_TESTING=OFF "$@"
  echo "$root $(stamp_of python)$(stamp_of ros-build)" >"$home/build/finished"
}
