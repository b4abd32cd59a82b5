"""Attacks on protected speech."""
