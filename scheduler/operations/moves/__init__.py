"""Methods for migration and resize. Both ends are held from `begin_move` until the move is confirmed or reverted."""
