extends: null
