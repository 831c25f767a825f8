"""Executed instructions on 32-bit microcontrollers, counted in Unicorn."""
