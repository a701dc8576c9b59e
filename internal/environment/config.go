package environment

import "sandpiper/internal/trust"

// ConfigInWorkspace reports whether config.toml is a link into the workspace, or leads through it.
func (s Setup) ConfigInWorkspace() bool {
	return trust.Reach{s.Workspace.Dir()}.Decides(ownFile(ConfigName).Path) != ""
}
