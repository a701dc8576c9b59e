package session

// Command is an entry of the / menu.
type Command struct {
	// Name has no slash. Args is a hint such as "NAME…", empty for a command that takes none.
	Name, Args, Description string
}
