# shellcheck shell=sh
# Shared by the scripts beside it, which run from the top of the repository.

say() { printf '\n== %s\n' "$*" >&2; }

fail() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# has_manifest FOLDER PATTERN: whether the Vulkan loader would find such a manifest.
has_manifest() {
    (
        IFS=:
        path=${XDG_CONFIG_DIRS:-/etc/xdg}:/etc:${XDG_DATA_HOME:-${HOME:-}/.local/share}
        for dir in $path ${XDG_DATA_DIRS:-/usr/local/share:/usr/share}; do
            find "$dir/vulkan/$1/" -name "$2" 2>/dev/null
        done
    ) | grep -q .
}

is_present() {
    case $1 in
    cc) have cc ;;
    loader) PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -q 'libvulkan\.so\.1 ' ;;
    driver) [ -n "${VK_DRIVER_FILES:-${VK_ICD_FILENAMES:-}}" ] || is_present lavapipe || has_gpu_driver ;;
    lavapipe) has_manifest icd.d 'lvp_icd*.json' ;;
    validation) has_manifest explicit_layer.d 'VkLayer_khronos_validation.json' ;;
    spirv-val) have spirv-val ;;
    *) have "$1" ;;
    esac
}

has_gpu_driver() {
    has_manifest icd.d '*.json' && { [ -d /dev/dri ] || [ -e /dev/nvidiactl ]; }
}

# package NEED COLUMN: its name for apt (1), dnf (2) or pacman (3).
package() {
    case $1 in
    cc) echo 'build-essential gcc gcc' ;;
    loader) echo 'libvulkan1 vulkan-loader vulkan-icd-loader' ;;
    driver | lavapipe) echo 'mesa-vulkan-drivers mesa-vulkan-drivers vulkan-swrast' ;;
    validation) echo 'vulkan-validationlayers vulkan-validation-layers vulkan-validation-layers' ;;
    spirv-val) echo 'spirv-tools spirv-tools spirv-tools' ;;
    shellcheck) echo 'shellcheck ShellCheck shellcheck' ;;
    esac | cut -d ' ' -f "$2"
}

# Installs whichever of the named things is missing, or names the packages where it cannot.
need() {
    have cargo || PATH=$PATH:${HOME:-}/.cargo/bin
    have cargo || fail 'Rust 1.88 or later is needed: see https://rustup.rs'

    column=1
    if have apt-get; then :; elif have dnf; then column=2; elif have pacman; then column=3; fi
    packages=
    for thing; do
        is_present "$thing" || packages="$packages $(package "$thing" "$column")"
    done
    [ -n "$packages" ] || return 0

    { have apt-get || have dnf || have pacman; } || fail "install what your system has for Debian's$packages"
    { [ "$(id -u)" -eq 0 ] || have sudo; } || fail "have these packages installed:$packages"
    say "Installing$packages"
    # shellcheck disable=SC2086 # One word for each package.
    case $column in
    1) as_root apt-get update -qq
       as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages ;;
    2) as_root dnf install -y $packages ;;
    3) as_root pacman -S --needed --noconfirm $packages ;;
    esac || fail "could not install$packages"
}

target_dir() { printf '%s\n' "${CARGO_TARGET_DIR:-$PWD/target}"; }
