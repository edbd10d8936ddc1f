"""Halo format v1: canonical bytes, nodes, trees and envelopes."""
