"use strict";

require("./load.cjs").load("daemon");
