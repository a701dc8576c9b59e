package environment

import "sandpiper/sandbox"

// Access returns what calls can reach outside the workspace: any host, some hosts, and the folders that the user
// mounted. It starts no sandbox. Errors in the settings are reported when one is opened.
func (s Setup) Access() (network bool, hosts []string, mounts []sandbox.Mount) {
	box, _ := s.userSandbox()
	if frozen := s.trusted(sandboxTopic()); frozen != "" {
		box = s.withProjectFiles(box, frozen)
	}
	footprint, _ := sandbox.FootprintOf(box)
	return footprint.Network, box.AllowHosts, box.Mounts
}
