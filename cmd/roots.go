package main

// The image has no CA certificates of its own, and removing a node may call a cloud's API.
import _ "golang.org/x/crypto/x509roots/fallback"
