"""Plans of moves: evacuation, repair, rebalancing and making room."""
