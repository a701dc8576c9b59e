package setup

import "sandpiper/internal/config/watch"

// ConfigInWorkspace reports whether config.toml is a link into the workspace, or leads through it.
func (s Setup) ConfigInWorkspace() bool {
	return watch.Reach{s.Workspace.Dir()}.Decides(ownFile(ConfigName).Path) != ""
}
