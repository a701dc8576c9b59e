// Package chat is the left column of the screen: the conversation, the composer and the status bar.
package chat
