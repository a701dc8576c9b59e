#!/usr/bin/env bash
# Usage: cluster.sh [GO TEST FLAGS]     runs the tests that need Kubernetes, on a cluster of one node that it makes
#        cluster.sh run COMMAND...      runs a command beside such a cluster, with KUBECONFIG set
# It needs root, and the sandbox image in Docker. The cluster has namespaces of its own for network, mounts, processes
# and cgroups. It has no link to the outside, pulls no image, and ends with this script.
#
# Neither Debian nor conda-forge has a network plugin that enforces NetworkPolicy. So the refusal is tested first, and then
# a stand-in below firewalls the Pods that the policy selects. SANDPIPER_ENFORCER names a command to start in its place.
set -euo pipefail
. "$(dirname "$0")/lib.sh"
cd "$root"
PATH=$tools/kubernetes/bin:$PATH:/usr/sbin

# The API server listens on its Service's own address, so no kube-proxy is needed, which would tune the host's kernel.
api=10.96.0.1 node=10.95.0.1 pods=10.244.0.0/16

provide() {
	[ "$(uname)" = Linux ] && [ "$(id -u)" = 0 ] || die "a kubelet needs Linux and root"
	need containerd containerd "the cluster's runtime"
	need /usr/lib/cni/ptp containernetworking-plugins "the cluster's network"
	need ip iproute2 "the cluster's network"
	need iptables iptables "the cluster's firewall"
	need jq jq "the cluster's images"
	need openssl openssl "the cluster's keys"
	[ ! -x "$tools/kubernetes/bin/kubelet" ] || return 0
	confirm "will install Kubernetes and etcd from conda-forge into $tools/kubernetes" || die "Kubernetes is needed"
	conda_install kubernetes kubernetes-{server,node,client}=1.34 etcd || die "could not install Kubernetes; this needs micromamba, mamba or conda"
}

# derive NAME FOLDER PROGRAM... adds an image to the archive: the sandbox's, with a folder laid over it and a new entry point.
derive() {
	local name=$1 folder=$2 entry sum
	shift 2
	entry=$(printf '%s\n' "$@" | jq -R . | jq -s .)
	tar -C "$folder" -cf "$name.tar" .
	sum=$(sha256sum <"$name.tar")
	jq --arg layer "sha256:${sum%% *}" --argjson entry "$entry" \
		'.rootfs.diff_ids += [$layer] | del(.history, .config.Cmd) | .config.Entrypoint = $entry' "$(jq -r '.[0].Config' manifest.json)" >"$name.json"
	jq --arg name "$name" '. + [{Config: "\($name).json", RepoTags: ["\($name):latest"], Layers: (.[0].Layers + ["\($name).tar"])}]' manifest.json >next.json
	mv next.json manifest.json
}

images() (
	mkdir -p "$work"/{images,pause,serve/usr/local/bin}
	cp bin/sandpiper "$tools/kubernetes/bin/kubectl" "$work/serve/usr/local/bin"
	cd "$work/images"
	docker save sandpiper-sandbox:latest | tar -x
	rm -f index.json oci-layout
	derive sandpiper-pause "$work/pause" python3 -c 'import signal, sys; signal.signal(15, lambda *_: sys.exit()); signal.pause()'
	derive sandpiper "$work/serve" sandpiper
)

# hierarchies prints the folder, type and options of each mounted cgroup hierarchy.
hierarchies() { findmnt -rn -t cgroup,cgroup2 -o TARGET,FSTYPE,FS-OPTIONS; }

# own_cgroups prints a folder for the cluster below this process's own in each hierarchy, so that its limits still hold.
own_cgroups() {
	local folder type options names path
	while read -r folder type options; do
		while IFS=: read -r _ names path; do
			case $type,$names in cgroup2,) ;; cgroup,?*) [[ ,$options, = *,$names,* ]] || continue ;; *) continue ;; esac
			echo "$folder${path%/}/${work##*/}"
		done </proc/self/cgroup
	done < <(hierarchies)
}

outside() {
	provide
	work=$(mktemp -d -t sandpiper-cluster-XXXXXX)
	export work
	mapfile -t cgroups < <(own_cgroups)
	trap 'wait_for 30 find "${cgroups[@]}" -depth -type d -delete; rm -rf "$work"' EXIT
	trap 'exit 130' INT TERM HUP
	mkdir "${cgroups[@]}"
	images
	(
		for folder in "${cgroups[@]}"; do
			# A new cpuset of cgroup v1 holds no CPU.
			for file in cpuset.cpus cpuset.mems; do
				[ ! -e "$folder/tasks" ] || [ ! -e "$folder/$file" ] || cat "$folder/../$file" >"$folder/$file"
			done
			echo "$BASHPID" >"$folder/cgroup.procs"
		done
		exec unshare --net --mount --pid --ipc --uts --cgroup --fork --kill-child --mount-proc --propagation private "$root/scripts/cluster.sh" inside "$@"
	)
}

# confine keeps what containerd and the kubelet write away from the machine.
confine() {
	local folder type options mounted setting
	mounted=$(hierarchies)
	umount -R /sys/fs/cgroup
	mount -t sysfs -o ro sysfs /sys
	mount -t tmpfs tmpfs /sys/fs/cgroup
	while read -r folder type options; do
		mkdir -p "$folder"
		mount -t "$type" -o "$options" "$type" "$folder"
	done <<<"$mounted"
	for folder in /run /var/lib /var/log; do
		mkdir -p "$work/private$folder"
		mount --bind "$work/private$folder" "$folder"
	done
	mount -t tmpfs tmpfs /run
	# A kubelet sets these for the whole machine. It is shown the values that it wants, and can write only its network's.
	mount --bind /proc/sys/net /proc/sys/net
	mount --rbind /proc/sys /proc/sys
	mount -o remount,bind,ro /proc/sys
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		echo "${setting#*=}" >"/run/${setting##*/}"
		mount --bind "/run/${setting##*/}" "/proc/sys/${setting%=*}"
	done
	mount --make-rshared /
	hostname node
	ip link set lo up
	ip link add node type bridge
	ip address add "$node/32" dev node
	ip address add "$api/32" dev node
	ip link set node up
}

configure() {
	local token
	token=$(openssl rand -hex 16)
	echo "$token,admin,admin,system:masters" >tokens.csv
	openssl req -x509 -newkey rsa:2048 -nodes -keyout api.key -out api.crt -subj /CN=api -addext "subjectAltName=IP:$api" 2>/dev/null
	cat >kubeconfig <<-END
		{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://$api", "certificate-authority": "$work/api.crt"}}],
		"users": [{"name": "test", "user": {"token": "$token"}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "tests"}}]}
	END
	mkdir cni
	cat >cni/pods.conflist <<-END
		{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
		"ipam": {"type": "host-local", "subnet": "$pods", "routes": [{"dst": "10.0.0.0/8"}]}}]}
	END
	cat >containerd.toml <<-END
		version = 2
		disabled_plugins = ["io.containerd.internal.v1.opt"]
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "docker.io/library/sandpiper-pause:latest"
		disable_apparmor = true
		restrict_oom_score_adj = true
		cni = {bin_dir = "/usr/lib/cni", conf_dir = "$work/cni"}
		containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
		containerd.runtimes.second.runtime_type = "io.containerd.runc.v2"
	END
	# With no collection of images: one that was removed could not be pulled again.
	cat >kubelet.json <<-END
		{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "address": "$node",
		"authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}}, "authorization": {"mode": "AlwaysAllow"},
		"protectKernelDefaults": true, "failSwapOn": false, "makeIPTablesUtilChains": false, "oomScoreAdj": 0, "resolvConf": "",
		"volumePluginDir": "$work/volumes", "podPidsLimit": 256, "imageGCHighThresholdPercent": 100, "evictionHard": {"nodefs.available": "0%"}}
	END
}

daemon() { "$@" </dev/null >>"$work/${1##*/}.log" 2>&1 & }

# await LOG COMMAND...
await() { wait_for 300 "${@:2}" || die "gave up waiting for ${*:2}: $(tail -n 20 "$work/$1.log")"; }

start() {
	local control=(--kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0)
	daemon containerd --config containerd.toml
	daemon etcd --data-dir /run/etcd
	daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address "$api" --advertise-address "$api" --secure-port 443 \
		--tls-cert-file api.crt --tls-private-key-file api.key --token-auth-file tokens.csv --authorization-mode RBAC \
		--service-account-key-file api.key --service-account-signing-key-file api.key --service-account-issuer "https://$api" \
		--service-cluster-ip-range "${api%.*}.0/24" --kubelet-preferred-address-types InternalIP
	await containerd ctr version
	tar -C images -c . | ctr --namespace k8s.io images import - >/dev/null
	await kube-apiserver curl -fsS --noproxy '*' --cacert api.crt "https://$api/readyz"
	daemon kube-controller-manager "${control[@]}" --root-ca-file api.crt \
		--controllers deployment,replicaset,serviceaccount,root-ca-cert-publisher,nodelifecycle,resourcequota
	daemon kube-scheduler "${control[@]}"
	daemon kubelet --config kubelet.json --kubeconfig "$KUBECONFIG" --node-ip "$node"
	kubectl create namespace tests >/dev/null
	kubectl label namespace tests pod-security.kubernetes.io/enforce=restricted >/dev/null
	await kubelet kubectl wait --for condition=Ready node/node --timeout 10s
	await kube-controller-manager kubectl get serviceaccount default
}

# stand_in rejects all that a selected Pod sends. Like some real plugins, it acts only after the Pod has started.
stand_in() {
	local selector address chain
	selector=$(kubectl get networkpolicy sandpiper-sandbox -o json | jq -r '.spec.podSelector.matchLabels | to_entries | map("\(.key)=\(.value)") | join(",")')
	kubectl get pods --all-namespaces --selector "$selector" --watch -o 'jsonpath={.status.podIP}{"\n"}' | while read -r address; do
		[ -n "$address" ] || continue
		mkdir "/run/closed-$address" 2>/dev/null || continue
		for chain in FORWARD INPUT; do iptables -w -A "$chain" -s "$address" -j REJECT; done
	done
}

inside() {
	[ $$ = 1 ] || die "this step runs only in the cluster's own namespaces"
	export KUBECONFIG=$work/kubeconfig KUBECACHEDIR=$work/kubectl KUBERC=off SANDPIPER_TEST_BINARY=$root/bin/sandpiper
	unset {HTTP,HTTPS,ALL}_PROXY {http,https,all}_proxy
	confine
	cd "$work"
	configure
	start
	cd "$root"
	say "the cluster is up; its logs are in $work"
	if [ "${1:-}" = run ]; then
		"${@:2}"
		return
	fi
	local tests=(go test -tags cluster -count=1 -p 1 -parallel 2 -timeout 30m)
	"${tests[@]}" -run '^TestUnenforced' ./sandbox/internal/kubernetes
	daemon "${SANDPIPER_ENFORCER:-stand_in}"
	SANDPIPER_TEST_ENGINE=kubernetes "${tests[@]}" -run '^Test(Cluster|StreamsAre|PrivateWorkspace)' ./sandbox ./sandbox/internal/{engine,kubernetes} "$@"
}

if [ "${1:-}" = inside ]; then inside "${@:2}"; else outside "$@"; fi
