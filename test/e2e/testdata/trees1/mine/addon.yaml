name: mine
