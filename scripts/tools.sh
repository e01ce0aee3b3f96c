#!/usr/bin/env bash
# Installs the pinned test tools into a cache folder, and prints the shell lines
# that put them in reach:  eval "$(scripts/tools.sh [lint] [bench])"
set -euo pipefail

moto=5.1.22
kubernetes=1.34.3
etcd=3.4.16
golangci_lint=2.12.2
terraform=1.15.5
terraform_aws=6.46.0
setup_envtest=v0.25.3

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${DEED_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/deed}
mkdir -p "$cache"
path=

has() { command -v "$1" >/dev/null 2>&1; }
die() {
	echo "$*" >&2
	exit 1
}
conda_tool=$(command -v micromamba || command -v conda || true)

# once NAME PINS COMMAND... runs COMMAND with $dir set to an empty folder, unless
# it has succeeded with the same pins before.
once() {
	dir=$cache/$1
	local pins=$2
	shift 2
	[ "$(cat "$dir/.pins" 2>/dev/null)" != "$pins" ] || return 0
	echo "installing $pins into $dir" >&2
	rm -rf "$dir"
	"$@" >&2
	echo "$pins" >"$dir/.pins"
}

conda_create() { "$conda_tool" create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@"; }

# from_conda NAME PACKAGE...
from_conda() {
	local name=$1
	shift
	once "$name" "$*" conda_create "$@"
	path=$dir/bin:$path
}

pip_moto() {
	python3 -m venv "$dir"
	"$dir/bin/pip" install --quiet "moto[server]==$moto"
}

envtest_assets() {
	local assets
	assets=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@$setup_envtest" \
		use "${kubernetes%.*}.x" --bin-dir "$dir" -p path)
	ln -s "$assets" "$dir/bin"
}

go_install() { GOBIN=$dir/bin go install "$1"; }

npm_install() {
	mkdir -p "$dir"
	cp "$root"/scripts/iam-simulate/package*.json "$dir"
	(cd "$dir" && npm ci --silent --ignore-scripts --no-audit --no-fund)
}

has go || die "Install Go 1.26 or later: https://go.dev/dl"
if [ -n "$conda_tool" ]; then
	from_conda test "moto=$moto" flask flask-cors "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" "etcd=$etcd"
	kube_assets=$dir/bin
	has npm || from_conda node nodejs
elif has python3 && has npm; then
	once moto "moto==$moto" pip_moto
	path=$dir/bin:$path
	once envtest "envtest $kubernetes" envtest_assets
	kube_assets=$dir/bin
	path=$dir/bin:$path
else
	die "The tests need moto, kube-apiserver, etcd and Node.js. Install micromamba or conda, or else Python 3 (with venv and pip) and Node.js (with npm), and run this again."
fi

iam_simulate=
if [ -f "$root/scripts/iam-simulate/package-lock.json" ]; then
	PATH=$path$PATH once iam-simulate "iam-simulate $(cksum <"$root/scripts/iam-simulate/package-lock.json")" npm_install
	iam_simulate=$dir
fi

for extra in "$@"; do
	case $extra in
	lint)
		if [ -n "$conda_tool" ]; then
			from_conda lint "golangci-lint=$golangci_lint"
		else
			once lint "golangci-lint $golangci_lint" go_install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint"
			path=$dir/bin:$path
		fi
		;;
	bench)
		[ -n "$conda_tool" ] || die "The comparison with Terraform needs micromamba or conda."
		from_conda bench "terraform=$terraform" "terraform-provider-aws=$terraform_aws"
		;;
	*) die "usage: tools.sh [lint] [bench]" ;;
	esac
done

printf 'export PATH=%q"$PATH"\n' "$path"
printf 'export KUBEBUILDER_ASSETS=%q\n' "$kube_assets"
printf 'export DEED_IAM_SIMULATE=%q\n' "$iam_simulate"
echo 'export DEED_REQUIRE_TOOLS=1'
# No SDK may fall back to a metadata address.
echo 'export AWS_EC2_METADATA_DISABLED=true AZURE_TOKEN_CREDENTIALS=EnvironmentCredential'
